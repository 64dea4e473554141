/* SPDX-License-Identifier: MIT */
/* Small reads from /proc and /sys, and the clock. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The whole file, which the caller frees, or NULL with errno set. */
char *host_read(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The file's lines, which the caller frees. None if it cannot be read. */
char **host_read_lines(const char *path);

/* CLOCK_MONOTONIC, which both sources stamp events with. */
uint64_t host_now(void);
