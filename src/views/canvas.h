/* SPDX-License-Identifier: MIT */
/* What views draw with: groupings, and sheets made of them. The document owns all of it. */
#pragma once

#include "views/view.h"

struct canvas {
	Document *document;
	const Query *query;
	const GPtrArray *analyses;
	const struct view_options *options;
	struct grouping_request request; /* what the next grouping starts from */
	const struct sums *total;
};

/* Starts a document, with its summary. */
void canvas_init(struct canvas *canvas, const Query *query, const GPtrArray *analyses,
		 const struct view_options *options);

/* The first @count of the query's keys, and then those named in @more. */
GPtrArray *canvas_keys(const struct canvas *canvas, unsigned int count, const char *more);

/* The metrics named in @names. */
GPtrArray *canvas_metrics(const struct canvas *canvas, const char *names);

/* The order that the user gave, or else @preferred, with ties broken by what was allocated. */
GPtrArray *canvas_order(const struct canvas *canvas, const struct metric *preferred);

/* The columns for the main sheet: @usual ones for people, unless they chose, and all for programs.
 */
GPtrArray *canvas_fields(const struct canvas *canvas, const char *usual);

Grouping *canvas_group(struct canvas *canvas, const GPtrArray *list, const GPtrArray *order);

/* A sheet with a column for each of @list's keys and @fields' metrics. */
struct sheet *canvas_sheet(const struct canvas *canvas, const char *name, const char *title,
			   const GPtrArray *list, const GPtrArray *fields);

/* The row's source is @group. */
struct row *canvas_add_row(struct sheet *sheet, const struct group *group, const GPtrArray *fields);

/* Adds the first @limit of @groups, or all if that is 0. */
void canvas_add_rows(struct sheet *sheet, const GPtrArray *groups, const GPtrArray *fields,
		     unsigned int limit);

/* Adds "(exited)" to each row whose first key names containers or cgroups that are all gone. */
void canvas_mark_exited(const struct canvas *canvas, const struct sheet *sheet);

/* The user's limit, or else @usual for people and none for programs. */
unsigned int canvas_limit(const struct canvas *canvas, unsigned int usual);

bool canvas_has_stacks(const struct canvas *canvas);
