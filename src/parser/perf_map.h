/* SPDX-License-Identifier: MIT */
/*
 * Reads the file in which a runtime such as Java or Node names the code that it generates. Each
 * line is "START SIZE NAME", with the numbers in hex.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct perf_map PerfMap;

/* Borrows @fd. */
PerfMap *perf_map_new(int fd);
void perf_map_free(PerfMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfMap, perf_map_free)

/* The latest name for @address, or "". The file grows, so what is new in it is read first. */
const char *perf_map_find(PerfMap *map, uint64_t address);
