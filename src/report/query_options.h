/* SPDX-License-Identifier: MIT */
/* The options with which report and snapshot say what to show, and how. */
#pragma once

#include "cli/options.h"
#include "output/output.h"
#include "views/view.h"

struct query_options {
	/* As they were typed. */
	char **sorts, **filters, **containers, **cgroups;
	char *fields, *limit, *depth, *view_name, *format_name;
	gboolean flat;

	/* What query_options_choose() makes of them. */
	const struct view *view;
	const struct format *format;
	struct view_options view_options;
};

/* @view_choices is for the help. */
void query_options_add(Options *options, struct query_options *o, const char *view_choices);

bool query_options_are_given(const struct query_options *o);

/* Chooses the view and the format. With @has_keys, another option has named keys to sort by. */
bool query_options_choose(struct query_options *o, bool has_keys, GError **error);

/* Puts the keys, the metrics and the filters into @query. Comes second. */
bool query_options_parse(const struct query_options *o, Query *query, GError **error);
