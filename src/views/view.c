/* SPDX-License-Identifier: MIT */
#include "group/cgroup_names.h"
#include "group/kills.h"
#include "group/merged_caches.h"
#include "group/report.h"
#include "group/summary.h"

#define ADDRESS_OF(name) &view_##name,
#define BAR_AND_NAME(name) "|" #name

const struct view *const views[] = { EACH_VIEW(ADDRESS_OF) NULL };
const char *const view_names = &EACH_VIEW(BAR_AND_NAME)[1];

void view_prepare(const struct view *view, Query *query)
{
	query->wants_snapshot = view->needs == NEEDS_SNAPSHOT || query_names_snapshot(query);
	query->wants_change = view->needs != NEEDS_SNAPSHOT;
	query->by_payer = view->shows_growth;
	query->hides_addresses |= view->hides_addresses && !query->raw_addresses;
	query->wants_growth = view->shows_growth && !query->only_snapshots &&
			      (g_str_equal(query->domain, DEFAULT_DOMAIN) ||
			       g_str_equal(query->domain, ALL_DOMAIN));
	if (!query->keys->len && query->only_snapshots)
		keys_append(query->keys, view->snapshot_keys);
	if (!query->keys->len)
		keys_append(query->keys, view->default_keys);
	keys_append(query->details, view->details);
	query_append_attributes(query, query->details, view->attributes);
}

Document *view_draw(const struct view *view, const Query *query, const GPtrArray *sets,
		    const struct view_options *options)
{
	struct report report;

	report_init(&report, query, sets, options);
	if (view != &view_diff)
		summary_warn_of_repeats(report.document, sets);
	view->draw(&report);
	cgroup_names_add(&report);
	merged_caches_explain(&report);
	if (options->audience == FOR_PROGRAMS && !view->streams) {
		summary_add_loss_tables(report.document, sets);
		kills_add_table(&report);
	}
	return report.document;
}
