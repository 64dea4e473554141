/* SPDX-License-Identifier: MIT */
#include "views/canvas.h"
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
	struct canvas canvas;

	canvas_init(&canvas, query, analyses, options);
	view->draw(&canvas);
	if (options->audience == FOR_PROGRAMS)
		summary_add_loss_sheets(canvas.document, analyses);
	return canvas.document;
}
