/* SPDX-License-Identifier: MIT */
/* What the views of a snapshot share. */
#pragma once

#include "group/report.h"

/* Adds the host's figures and the snapshots' warnings to the summary, if any snapshot joins. */
void snapshot_summarize(struct report *report);

/* Marks the report as incomplete if a snapshot lacks the scan. */
void snapshot_require_scan(const struct report *report);

/*
 * Groups the rows of one type of note by @list, with the most bytes first, and then the highest
 * count. The request's own sums and test apply.
 */
Grouping *snapshot_group(struct report *report, enum note_type type, const GPtrArray *list);

/* A row's bytes and its count, as metrics with the names that they have in one table. */
const struct metric *snapshot_bytes(const struct report *report, const char *name);
const struct metric *snapshot_count(const struct report *report, const char *name);

/* Adds a table of the first @usual groups, or as many as the user wants. @fields ends with NULL. */
struct table *snapshot_table(struct report *report, const char *name, const char *title,
			     const Grouping *grouping, const struct metric *const *fields,
			     unsigned int usual);

#define FIELDS(...) ((const struct metric *const[]){ __VA_ARGS__, NULL })

/* Defines a key whose value is a text of the row's note. */
#define NOTE_KEY(variable, name, member)                                                         \
	static struct cell variable##_value(const struct key *key,                               \
					    const struct key_formatter *formatter,               \
					    const struct attribution *attribution)               \
	{                                                                                        \
		return text_cell(attribution->note->member);                                     \
	}                                                                                        \
	static const struct key variable = { name, .unit = UNIT_TEXT, .value = variable##_value, \
					     .scope = OF_SNAPSHOTS_TOO }

/* The host's lines, by use. Only those of the kernel, if @kernel_only. */
Grouping *snapshot_group_uses(struct report *report, const GPtrArray *list, bool kernel_only);

/* Adds the table of the largest slab caches of the whole host. */
void snapshot_add_caches(struct report *report, const GPtrArray *list, unsigned int usual);

/* The sum of the rows of one type of note. */
struct counters snapshot_sum(struct report *report, enum note_type type);
