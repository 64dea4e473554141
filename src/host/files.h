/* SPDX-License-Identifier: MIT */
/* Small reads from /proc and /sys, and the clock. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <time.h>

/* The whole file, which the caller frees, or NULL with errno set. */
char *host_read(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The file's lines, which the caller frees. None if it cannot be read. */
char **host_read_lines(const char *path);

/*
 * The number on the line of @text that starts with @name, as in memory.stat or /proc/meminfo. It is
 * -1 if there is no such line, or if @text is NULL.
 */
int64_t host_figure(const char *text, const char *name);

/* The same, with 0 for a line that is missing. */
static inline int64_t host_count(const char *text, const char *name)
{
	int64_t count = host_figure(text, name);

	return MAX(count, 0);
}

/* The number that a @file in @directory holds. 0 for a file that is missing, or that says "max". */
uint64_t host_read_number(const char *directory, const char *file);

uint64_t host_clock(clockid_t clock);

/* CLOCK_MONOTONIC, which both sources stamp events with. */
uint64_t host_now(void);
