/* SPDX-License-Identifier: MIT */
/* Reads source lines from a vmlinux or a module with debug information, through libdw. */
#pragma once

#include "model/catalog.h"

typedef struct debug_file DebugFile;

DebugFile *debug_file_open(const char *path, GError **error);
void debug_file_free(DebugFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugFile, debug_file_free)

/* In hex, or "". */
const char *debug_file_build_id(const DebugFile *file);

/* False if it has been stripped. */
bool debug_file_has_lines(const DebugFile *file);

/* Whether it has the functions of the notes in @symbols, at the same distances from each other. */
bool debug_file_fits(DebugFile *file, const GPtrArray *symbols);

/* Adds the source lines of @symbols to @catalog. */
void debug_file_place(DebugFile *file, const GPtrArray *symbols, struct catalog *catalog);
