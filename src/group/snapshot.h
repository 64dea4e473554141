/* SPDX-License-Identifier: MIT */
/* What the views of a snapshot share. Keys and figures go by their names in model/part_table.h. */
#pragma once

#include "group/report.h"

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Adds the host's figures and the snapshots' warnings to the summary, if any snapshot joins. */
void snapshot_summarize(const struct report *report);

/* Marks the report as incomplete if a snapshot lacks the scan. */
void snapshot_require_scan(const struct report *report);

/*
 * Asks for the rows of one part, by the keys of @list and then by the part's own @texts, which may
 * be NULL. The largest come first.
 */
struct grouping_request snapshot_request(const struct report *report, enum part_id part,
					 const GPtrArray *list, const char *const *texts);

/* Groups them so. */
Grouping *snapshot_group(const struct report *report, enum part_id part, const GPtrArray *list,
			 const char *const *texts);

/* Groups the rows of @part that have the values of @group by @texts, and by the keys @more. */
const GPtrArray *snapshot_split(const struct report *report, const struct group *group,
				enum part_id part, const enum key_id *more,
				const char *const *texts);

/* The first of those groups. NULL if there is none, or if @group is NULL. */
const struct group *snapshot_largest(const struct report *report, const struct group *group,
				     enum part_id part, const enum key_id *more);

/* The largest cache of the largest kind that @group holds, or NULL. */
static inline const struct group *snapshot_largest_cache(const struct report *report,
							 const struct group *group)
{
	return snapshot_largest(report,
				snapshot_largest(report, group, PART_HOLDINGS, KEYS(BY_KIND)),
				PART_HOLDINGS, KEYS(BY_CACHE));
}

/* One figure of a group of a part's rows, and of all of them. */
uint64_t snapshot_figure(const struct group *group, const char *name);
uint64_t snapshot_sum(const struct report *report, enum part_id part, const char *name);

/* The metrics for a part's @figures. */
GPtrArray *snapshot_metrics(const struct report *report, enum part_id part,
			    const char *const *figures);

/* Adds a table of the first @usual groups, or of as many as the user wants. */
struct table *snapshot_table(const struct report *report, const char *name, const char *title,
			     const Grouping *grouping, const GPtrArray *fields, unsigned int usual);

/* Adds the table of the largest slab caches of the whole host. */
void snapshot_add_caches(const struct report *report, const GPtrArray *list, unsigned int usual);
