/* SPDX-License-Identifier: MIT */
/* The report as kmem top shows it: with rates, and with a way down into a row. */
#pragma once

#include "views/view.h"

/* What the user has done to the screen. */
struct top_state {
	const Query *query;
	/* The rows that have been opened: for each, its keys and then their values as text. */
	GPtrArray *opened_keys;
	GPtrArray *opened_values;
	uint64_t opened_cgroup; /* the key of one in the first of those rows, or 0 */
	bool shows_holders;	/* of the last of them, in place of its events */
	GArray *levels;		/* how many of those each opening added */
	int sort_column;	/* among the metrics; -1 is the query's order */
	unsigned int n_sortable;
	GString *filter;
	double interval; /* the seconds between the last two ticks */
};

void top_state_init(struct top_state *state, const Query *query);
void top_state_clear(struct top_state *state);

/* Goes down into a row of the document's table, if there is anything below it, and back up. */
bool top_open(struct top_state *state, const struct table *table, const struct table_row *row,
	      bool by_holder);
bool top_close(struct top_state *state);
