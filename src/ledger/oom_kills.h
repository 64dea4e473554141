/* SPDX-License-Identifier: MIT */
/* Puts a recording's OOM kills down to their victims' cgroups. */
#pragma once

#include "query/query.h"

/*
 * Returns a struct oom_kill for each kill from @start to @end that passes -G and
 * the query's filters. They are in order of time, and the caller frees the array.
 */
GArray *oom_kills_select(const Query *query, struct catalog *catalog, uint64_t start, uint64_t end);

/*
 * Bounds the kills of a recording that never ends. It keeps the last kill of each of the @most
 * cgroup paths that had one last, and counts the path's other kills in that note.
 */
void oom_kills_fold(struct catalog *catalog, unsigned int most);
