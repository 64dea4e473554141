/* SPDX-License-Identifier: MIT */
/* What views draw with: groupings, and tables made of them. The document owns all of it. */
#pragma once

#include "views/view.h"

struct report {
	Document *document;
	const Query *query;
	const GPtrArray *analyses;
	const struct view_options *options;
	struct grouping_request request; /* what the next grouping starts from */
	const struct sums *total;
};

/* Starts a document, with its summary. */
void report_init(struct report *report, const Query *query, const GPtrArray *analyses,
		 const struct view_options *options);

/* The first @count of the query's keys, and then those named in @more. */
GPtrArray *report_keys(const struct report *report, unsigned int count, const char *more);

/* The metrics named in @names. */
GPtrArray *report_metrics(const struct report *report, const char *names);

/* The order that the user gave, or else @preferred, with ties broken by what was allocated. */
GPtrArray *report_ranking(const struct report *report, const struct metric *preferred);

/* The columns for the main table: @usual ones for people, unless they chose, and all for programs.
 */
GPtrArray *report_fields(const struct report *report, const char *usual);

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

bool report_has_stacks(const struct report *report);
