/* SPDX-License-Identifier: MIT */
/* This kernel's tracepoints, through tracefs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Finds tracefs, mounts it if need be, and checks that it can be read. */
bool tracing_open(GError **error);

/* The format of "system:event", which the caller frees, or NULL. A format_reader. */
char *tracing_read_format(const char *tracepoint, void *unused);
