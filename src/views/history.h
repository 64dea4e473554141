/* SPDX-License-Identifier: MIT */
/* The table of what grew and when, by the snapshots. The timeline, the leaks and the page have it.
 */
#pragma once

#include "group/report.h"

/* By those of the query's keys that a cgroup has. With @only_grown, it leaves out what stayed
 * level. */
struct table *history_add_table(const struct report *report, const char *name, bool only_grown,
				unsigned int limit);

/*
 * Adds it to a document that has its main table. It goes first for people, and takes the place of a
 * main table that is empty.
 */
void history_lead(const struct report *report, bool only_grown, unsigned int limit);
