/* SPDX-License-Identifier: MIT */
/*
 * One leaked descriptor is several objects, each from a call site of its own. A finding is the sum
 * of the rows that differ in their code alone, have one trend, and come from one system call.
 */
#pragma once

#include "group/report.h"

struct finding_rules {
	const char *(*trend)(const struct group *group); /* NULL leaves the group out */
	size_t own_size;
	void (*add_own)(void *sum, const void *more);
};

/*
 * @rows must have the key "stack", and the largest first. Each finding has the values of its first
 * row, and its rows as its children. The document owns the result.
 */
Grouping *findings_new(const struct report *report, const Grouping *rows,
		       const struct finding_rules *rules);

/* Each adds the system call and the call sites to a table of findings. */
void findings_label_for_people(const struct report *report, const struct table *table);
void findings_label_for_programs(const struct report *report, struct table *table);
