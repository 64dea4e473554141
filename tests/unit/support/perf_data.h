/* SPDX-License-Identifier: MIT */
/* Writes small perf.data files, after the layout that perf documents. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum perf_mode {
	PERF_MODE_FILE,
	PERF_MODE_PIPE,
	PERF_MODE_COMPRESSED,
	N_PERF_MODES,
};

/*
 * The task "worker" in /web makes three kmallocs of 48 bytes in 64 and frees one on another CPU,
 * then allocates a dentry of 192 bytes and frees it. Five events are lost. The caller frees the
 * result.
 */
GByteArray *perf_data_sample(enum perf_mode mode);

/* The format file of kmem:@name, or NULL. The caller frees it. */
char *perf_data_format(const char *name);
