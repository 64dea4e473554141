/* SPDX-License-Identifier: MIT */
/* Where output goes: standard output, a device or a FIFO as it is, or a file that appears whole. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct outfile {
	FILE *stream;
	char *name; /* for messages */
	char *path; /* where the temporary file belongs, or NULL */
	char *temporary;
	mode_t mode;
	bool replaces; /* it is a regular file, which is replaced as a whole */
} Outfile;

/*
 * @path is a file's name, or NULL or "-". A regular file is written under another name, and takes
 * its place only on outfile_publish(). Under sudo it belongs to the user who ran that. It fails
 * if another kmem is writing that file.
 */
Outfile *outfile_open(const char *path, mode_t mode, GError **error);

/* The same for a capture, which gets mode 0600, and is refused on a terminal. */
Outfile *outfile_open_capture(const char *path, GError **error);

/* Also flushes it. With @keep_old, what was there becomes PATH.old. Writing may go on. */
bool outfile_publish(Outfile *outfile, bool keep_old, GError **error);

/* Starts the next version of a regular file that has been published. Leaves other outputs alone. */
bool outfile_renew(Outfile *outfile, GError **error);

/* Removes a file that was never published. */
void outfile_free(Outfile *outfile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outfile, outfile_free)
