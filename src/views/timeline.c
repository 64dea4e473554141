/* SPDX-License-Identifier: MIT */
#include "views/timeline.h"

#include "base/units.h"
#include "group/kills.h"
#include "views/history.h"
#include "views/view.h"

#define USUAL_ROWS 15

static double live_bytes(const struct group *group, const void *unused)
{
	return (double)group->sums.counters.live_bytes;
}

struct table *timeline_add(struct report *report, const char *name, const GPtrArray *list,
			   GPtrArray *fields, unsigned int limit)
{
	const struct metric *preferred =
		report->is_sampled ? &metrics[METRIC_LIVE_BYTES] : &metric_highest;
	const Grouping *rows = report_group(report, list, report_ranking(report, preferred));
	struct table *table;

	g_ptr_array_add(fields, (void *)&metric_series);
	table = report_table(report, name, NULL, list, fields);
	if (limit && !report->options->limit && !report->query->ranking->len)
		report_keep_in_sight(rows->groups, groups_highest(rows->groups, live_bytes, NULL),
				     limit - 1);
	if (report->has_frees && (report->total->counters.allocs || !report->has_history))
		report_add_rows(table, rows->groups, fields, limit);
	document_summarize(report->document, "step", UNIT_SECONDS,
			   REAL_CELL((double)report->plan->tick / SECOND));
	return table;
}

static void draw(struct report *report)
{
	timeline_add(report, "rows", report->query->keys,
		     report_fields(report, METRICS(METRIC_LIVE_BYTES, METRIC_PEAK_BYTES)),
		     report_limit(report, USUAL_ROWS));
	if (report->has_history)
		history_lead(report, false, report_limit(report, USUAL_ROWS / 2));
	if (report->options->audience == FOR_PEOPLE)
		kills_add_table(report);
	if (report->has_events && !report->has_frees)
		document_warn(report->document,
			      "the domain %s has no frees to pair, so it has no live bytes",
			      report->query->domain);
	document_hint(
		report->document,
		"Each line runs from the start to the end, and is scaled to its own highest point.");
}

const struct view view_timeline = {
	.name = "timeline",
	.needs = NEEDS_EVENTS,
	.default_keys = KEYS(BY_CONTAINER),
	.series = true,
	.shows_history = true,
	.draw = draw,
};
