/* SPDX-License-Identifier: MIT */
/*
 * The kernel serves caches of one size from a single one, under the name that came first. So a leak
 * of epoll items shows as "pid". Wherever a report names such a cache, this says so.
 */
#pragma once

#include "group/report.h"

/* For a name within other text: @cache as people see it, with a mark if it is merged. */
const char *merged_caches_mark(struct report *report, const char *cache);

/* Marks those in the tables' columns, and gives the other names of all. Comes last. */
void merged_caches_explain(struct report *report);
