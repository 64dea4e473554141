/* SPDX-License-Identifier: MIT */
/*
 * Which code each process had at which address, and when. It is kept from perf's records, which may
 * come in any order, so that it also knows the processes that have ended or called exec.
 */
#pragma once

#include "source/perf/records.h"

#define MAPPED_ID_BYTES 20

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* in the file */
	/* The file is known either by its build id, in hex, or by the numbers that follow. */
	char build_id[2 * MAPPED_ID_BYTES + 1];
	uint64_t device, inode, generation;
	char path[]; /* as the process saw it, or GENERATED_CODE */
};

/* A process at a time. */
struct moment {
	uint32_t pid;
	uint64_t time;
};

typedef struct mappings Mappings;

Mappings *mappings_new(void);
void mappings_free(Mappings *mappings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Mappings, mappings_free)

/*
 * Takes in a record of a mapping, a fork, an exec or an exit, and ignores others. Returns the
 * mapping if it is one, and then sets @pid. Any result lasts until the next change.
 */
const struct mapping *mappings_add_record(Mappings *mappings, const struct record_format *format,
					  const struct record *record, uint32_t *pid);

/*
 * Takes @lines of /proc/PID/maps, read after @moment, for what the process had then. False if it
 * cannot be so, as the process has ended or called exec.
 */
bool mappings_add_listing(Mappings *mappings, struct moment moment, char **lines);

/*
 * NULL if no code was there. If that may be for lack of records, @unknown becomes the process whose
 * beginning is not known, which may be an ancestor. Otherwise its pid becomes 0.
 */
const struct mapping *mappings_find(Mappings *mappings, struct moment moment, uint64_t address,
				    struct moment *unknown);

/* Forgets the processes that ended before @ended, and those that nothing is heard of since @idle.
 */
void mappings_forget(Mappings *mappings, uint64_t ended, uint64_t idle);
