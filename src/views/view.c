/* SPDX-License-Identifier: MIT */
#include "views/report.h"
#include "views/summary.h"

void view_prepare(const struct view *view, Query *query, uint64_t duration)
{
	uint64_t end = MIN(duration, query->to);

	if (!query->keys->len)
		query_name_keys(query, view->default_keys, query->keys);
	query_name_keys(query, view->details, query->details);
	if (view->series)
		query->tick = (end - MIN(end, query->from)) / SERIES_LENGTH + 1;
}

Document *view_draw(const struct view *view, const Query *query, const GPtrArray *analyses,
		    const struct view_options *options)
{
	struct report report;

	report_init(&report, query, analyses, options);
	view->draw(&report);
	if (options->audience == FOR_PROGRAMS)
		summary_add_loss_tables(report.document, analyses);
	return report.document;
}
