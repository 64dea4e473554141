/* SPDX-License-Identifier: MIT */
#include "report/planner.h"

static GPtrArray *copy_of(const GPtrArray *list)
{
	return list ? g_ptr_array_copy((GPtrArray *)list, NULL, NULL) : g_ptr_array_new();
}

static Query complete_query(const struct view *view, Query query, struct circumstances given)
{
	query.keys = copy_of(query.keys);
	query.ranking = copy_of(query.ranking);
	query.fields = copy_of(query.fields);
	if (!query.keys->len && given.only_snapshots)
		keys_append(query.keys, view->snapshot_keys);
	if (!query.keys->len)
		keys_append(query.keys, view->default_keys);
	query.hides_addresses |=
		given.input == INPUT_WATCH || (view->hides_addresses && !query.raw_addresses);
	return query;
}

static void plan_snapshot(Plan *plan, const struct view *view, struct circumstances given)
{
	const Query *query = &plan->query;

	plan->part = query_names_holders(query) ? PART_HOLDERS : PART_HOLDINGS;
	plan->adds_snapshot = view->adds_snapshot;
	plan->wants_history = view->shows_history && query_filters_only_cgroups(query);
	plan->adds_holders = view->adds_holders && !given.is_narrowed;
	plan->wants_holders =
		view->shows_holders || plan->adds_holders || plan->part == PART_HOLDERS;
	plan->wants_snapshot = view->needs == NEEDS_SNAPSHOT || query_names_snapshot(query);
	switch (given.input) {
	case INPUT_CAPTURES:
		plan->wants_change = view->needs != NEEDS_SNAPSHOT;
		break;
	case INPUT_LIVE:
		plan->wants_snapshot |= given.takes_snapshots && query_is_about_cgroups(query);
		plan->wants_change = query_names_metric(query, METRIC_HELD_CHANGE);
		break;
	case INPUT_WATCH:
		/* A profile has the four values that its readers expect, and no others. */
		plan->wants_snapshot = view != &view_profile;
		plan->folds_small_caches = true;
		break;
	}
}

Plan *plan_new(const struct view *view, const Query *query, struct circumstances given)
{
	Plan *plan = g_new(Plan, 1);

	*plan = (Plan){
		.query = complete_query(view, *query, given),
		.details = g_ptr_array_new(),
		.is_narrowed = given.is_narrowed,
		.widens_domain =
			given.has_more_kinds && (view->shows_growth || view->includes_overview),
		.by_payer =
			view->shows_growth || view->includes_overview || given.input == INPUT_WATCH,
	};
	query = &plan->query;
	if (plan->widens_domain)
		plan->query.domain = ALL_DOMAIN;
	keys_append(plan->details, view->details);
	/* A sample has few stacks, and the overview shows the one that grew. */
	if (view->shows_growth && given.is_sampled)
		keys_append(plan->details, KEYS(BY_STACK));
	query_append_attributes(query, plan->details, view->attributes);
	if (view->series && given.input == INPUT_CAPTURES)
		plan->tick = given.duration / SERIES_LENGTH + 1;
	/* A plain table has a peak only if it is asked for. The other formats have every metric. */
	plan->only_the_end = view == &view_rows && given.is_for_people &&
			     !query_names_metric(query, METRIC_PEAK_BYTES);
	plan->wants_growth = view->shows_growth && !given.only_snapshots &&
			     (g_strcmp0(query->domain, DEFAULT_DOMAIN) == 0 ||
			      g_strcmp0(query->domain, ALL_DOMAIN) == 0);
	plan->frames_growth =
		plan->wants_growth && !given.is_narrowed && query_is_about_cgroups(query);
	plan_snapshot(plan, view, given);
	return plan;
}

Plan *plan_new_overview(const Query *query, struct circumstances given)
{
	Query bare = *query;
	Plan *plan;

	bare.keys = bare.ranking = bare.fields = NULL;
	bare.offsets = false;
	bare.hides_addresses = !bare.raw_addresses;
	/* Its samples are of some windows only, so they say nothing of growth since its start. */
	if (given.input == INPUT_WATCH) {
		bare.domain = NULL;
		given.only_snapshots = true;
	}
	plan = plan_new(&view_overview, &bare, given);
	/* The page's reader cannot ask again, and so gets the holders whatever time was chosen. */
	plan->adds_snapshot = plan->wants_history;
	return plan;
}

void plan_free(Plan *plan)
{
	if (!plan)
		return;
	g_ptr_array_unref(plan->query.keys);
	g_ptr_array_unref(plan->query.ranking);
	g_ptr_array_unref(plan->query.fields);
	g_ptr_array_unref(plan->details);
	g_free(plan);
}
