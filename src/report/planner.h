/* SPDX-License-Identifier: MIT */
/* Derives a report's plan from its view, its query and what is known of its inputs. */
#pragma once

#include "views/view.h"

enum input_type {
	INPUT_CAPTURES,
	INPUT_LIVE,  /* that of top and stat */
	INPUT_WATCH, /* it runs for months, and anyone may read its pages */
};

struct circumstances {
	enum input_type input;
	bool only_snapshots;  /* there are no events */
	bool takes_snapshots; /* beside a live trace */
	bool is_narrowed;     /* as in the plan */
	bool has_more_kinds;  /* of memory than the query's domain, which the user did not choose */
	bool is_sampled;      /* at least one of them is */
	bool is_for_people;
	uint64_t duration; /* of the longest capture's span */
};

/* The plan borrows from @query, which must be final. */
Plan *plan_new(const struct view *view, const Query *query, struct circumstances given);

/* The plan for the overview that the page includes: the same filters, and none of its keys. */
Plan *plan_new_overview(const Query *query, struct circumstances given);

void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)
