/* SPDX-License-Identifier: MIT */
#include "views/view.h"

#include "group/cgroup_names.h"
#include "group/kills.h"
#include "group/merged_caches.h"
#include "group/snapshot.h"
#include "group/summary.h"

#define ADDRESS_OF(name) &view_##name,
#define BAR_AND_NAME(name) "|" #name

const struct view *const views[] = { EACH_VIEW(ADDRESS_OF) NULL };
const char *const view_names = &EACH_VIEW(BAR_AND_NAME)[1];

Document *view_draw(const struct view *view, const Plan *plan, const GPtrArray *sets,
		    const struct view_options *options)
{
	struct report report;

	report_init(&report, plan, sets, options);
	snapshot_summarize(&report);
	kills_summarize(&report);
	if (view != &view_diff)
		summary_warn_of_repeats(report.document, sets);
	view->draw(&report);
	document_narrow(report.document, options->audience);
	cgroup_names_add(&report);
	merged_caches_explain(&report);
	if (options->audience == FOR_PROGRAMS && !view->streams) {
		summary_add_loss_tables(report.document, sets);
		kills_add_table(&report);
	}
	return report.document;
}
