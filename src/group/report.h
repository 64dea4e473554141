/* SPDX-License-Identifier: MIT */
/* A report while a view draws it: groupings, and tables of them. The document owns them all. */
#pragma once

#include "views/view.h"

#define EXITED_MARK " (exited)"

struct report {
	Document *document;
	const Query *query;
	const GPtrArray *sets; /* of struct row_set */
	const struct view_options *options;
	struct grouping_request request; /* what the next grouping starts from */
	const struct sums *total;
	bool has_events;
	bool has_frees; /* and so figures of what is live */
	bool has_snapshot;
	bool is_sampled;
	GPtrArray *merged_caches; /* the names of those that it shows */
	bool is_crowded;	  /* it has no room to list their other names */
};

static inline const struct row_set *report_set(const struct report *report, unsigned int index)
{
	return report->sets->pdata[index];
}

/* Starts a document, with its summary. */
void report_init(struct report *report, const Query *query, const GPtrArray *sets,
		 const struct view_options *options);

/* The first @count of the query's keys, and then @more. */
GPtrArray *report_keys(const struct report *report, unsigned int count, const enum key_id *more);

GPtrArray *report_metrics(const struct report *report, const enum metric_id *ids);

/* The metrics to sort by: the user's, or else @preferred, and then what was allocated. */
GPtrArray *report_ranking(const struct report *report, const struct metric *preferred);

/* Every metric. A spreadsheet gets only those of the events, the snapshot, or both, as there are.
 */
GPtrArray *report_all_metrics(const struct report *report);

/* Returns @fields, in which the live bytes of a sample are followed by their error. */
GPtrArray *report_add_error(const struct report *report, GPtrArray *fields);

/* The main table's metrics: for people @usual, unless they chose, and for programs all. */
GPtrArray *report_fields(const struct report *report, const enum metric_id *usual);

Grouping *report_group(struct report *report, const GPtrArray *list, const GPtrArray *ranking);

/* A table with a column for each of @list's keys and @fields' metrics. */
struct table *report_table(const struct report *report, const char *name, const char *title,
			   const GPtrArray *list, const GPtrArray *fields);

/* The row's source is @group. */
struct table_row *report_add_row(struct table *table, const struct group *group,
				 const GPtrArray *fields);

/* Adds the first @limit of @groups, or all if that is 0. */
void report_add_rows(struct table *table, const GPtrArray *groups, const GPtrArray *fields,
		     unsigned int limit);

/* Adds "(exited)" to each row whose first key names containers or cgroups that are all gone. */
void report_mark_exited(const struct report *report, const struct table *table);

/* The user's limit, or else @usual for people and none for programs. */
unsigned int report_limit(const struct report *report, unsigned int usual);

/* Whether the captures have the source of @metric: events, one snapshot, or two. */
bool report_has(const struct report *report, const struct metric *metric);

/* The one of @groups whose cgroups hold the most, or NULL. */
const struct group *report_largest_holder(const GPtrArray *groups);

/* Moves @group up to @place in @groups, if it is below that. */
void report_keep_in_sight(GPtrArray *groups, const struct group *group, unsigned int place);

bool report_has_stacks(const struct report *report);
