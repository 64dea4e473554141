/* SPDX-License-Identifier: MIT */
#include "views/canvas.h"

#include "base/units.h"
#include "views/summary.h"

static GPtrArray *new_list(const struct canvas *canvas)
{
	return document_keep(canvas->document, g_ptr_array_new(),
			     (GDestroyNotify)g_ptr_array_unref);
}

static void append_missing(GPtrArray *list, const GPtrArray *more)
{
	for (unsigned int i = 0; i < more->len; i++)
		if (!g_ptr_array_find(list, more->pdata[i], NULL))
			g_ptr_array_add(list, more->pdata[i]);
}

GPtrArray *canvas_keys(const struct canvas *canvas, unsigned int count, const char *more)
{
	GPtrArray *list = new_list(canvas);

	for (unsigned int i = 0; i < MIN(count, canvas->query->keys->len); i++)
		g_ptr_array_add(list, canvas->query->keys->pdata[i]);
	query_name_keys(canvas->query, more, list);
	return list;
}

GPtrArray *canvas_metrics(const struct canvas *canvas, const char *names)
{
	g_auto(GStrv) split = g_strsplit(names, ",", -1);
	GPtrArray *list = new_list(canvas);

	for (char **name = split; *name; name++)
		g_ptr_array_add(list, (void *)metric_find(*name));
	return list;
}

GPtrArray *canvas_order(const struct canvas *canvas, const struct metric *preferred)
{
	GPtrArray *order = new_list(canvas);
	const struct counters *total = &canvas->total->counters;

	append_missing(order, canvas->query->order);
	if (!order->len && preferred && (canvas->total->paired || !preferred->needs_pairing))
		g_ptr_array_add(order, (void *)preferred);
	append_missing(order, canvas_metrics(canvas, total->events && !total->allocs ?
							     "events" :
							     "bytes_alloc,events"));
	return order;
}

static bool is_worth_showing(const struct canvas *canvas, const struct metric *metric)
{
	const struct counters *total = &canvas->total->counters;

	if (metric == metric_find("failed"))
		return total->failed;
	if (metric == metric_find("events"))
		return total->events;
	/* Only the slab rounds sizes up, and says of most objects whether they are charged. */
	if (metric == metric_find("waste") || metric == metric_find("frag"))
		return total->bytes_alloc > total->bytes_req;
	if (metric == metric_find("charged_bytes") && total->charge_unknown &&
	    !total->charged_bytes)
		return false;
	return (canvas->total->paired || !metric->needs_pairing) &&
	       (total->allocs || !total->events);
}

GPtrArray *canvas_fields(const struct canvas *canvas, const char *usual)
{
	enum audience audience = canvas->options->audience;
	GPtrArray *fields = new_list(canvas);
	GPtrArray *candidates;

	if (audience != FOR_PROGRAMS && canvas->query->fields->len) {
		append_missing(fields, canvas->query->fields);
		return fields;
	}
	if (audience != FOR_PEOPLE) {
		for (const struct metric *metric = metrics; metric->name; metric++)
			g_ptr_array_add(fields, (void *)metric);
		g_ptr_array_add(fields, (void *)&metric_hidden_frees);
		return fields;
	}
	candidates = canvas_metrics(canvas, usual);
	append_missing(candidates, canvas_metrics(canvas, "failed,events"));
	append_missing(fields, canvas->query->order);
	for (unsigned int i = 0; i < candidates->len; i++)
		if (is_worth_showing(canvas, candidates->pdata[i]) &&
		    !g_ptr_array_find(fields, candidates->pdata[i], NULL))
			g_ptr_array_add(fields, candidates->pdata[i]);
	return fields;
}

Grouping *canvas_group(struct canvas *canvas, const GPtrArray *list, const GPtrArray *order)
{
	Grouping *grouping;

	canvas->request.keys = list;
	grouping = grouping_new(&canvas->request);
	grouping_sort(grouping, order);
	return document_keep(canvas->document, grouping, (GDestroyNotify)grouping_free);
}

static bool wants_pinned(const Query *query, const struct view_options *options)
{
	const struct metric *pinned = metric_find("pinned_bytes");

	return g_ptr_array_find(query->order, pinned, NULL) ||
	       g_ptr_array_find(query->fields, pinned, NULL) || options->audience == FOR_PROGRAMS ||
	       (options->audience == FOR_SPREADSHEETS && !query->fields->len);
}

void canvas_init(struct canvas *canvas, const Query *query, const GPtrArray *analyses,
		 const struct view_options *options)
{
	const Grouping *whole;

	*canvas = (struct canvas){
		.document = document_new(),
		.query = query,
		.analyses = analyses,
		.options = options,
		.request = { analyses, query->domain, .pinned = wants_pinned(query, options),
			     .tick_seconds = (double)query->tick / SECOND },
	};
	whole = canvas_group(canvas, new_list(canvas), new_list(canvas));
	canvas->total = &((const struct group *)whole->groups->pdata[0])->sums;
	canvas->document->weight =
		((const struct metric *)canvas_order(canvas, NULL)->pdata[0])->name;
	summary_add_recordings(canvas->document, analyses, query->domain);
	summary_add_totals(canvas->document, canvas->total);
}

struct sheet *canvas_sheet(const struct canvas *canvas, const char *name, const char *title,
			   const GPtrArray *list, const GPtrArray *fields)
{
	struct sheet *sheet = document_add_sheet(canvas->document, name, title);

	for (unsigned int i = 0; i < list->len; i++) {
		const struct key *key = list->pdata[i];

		sheet_add_column(sheet, key->name, NULL, key->unit)->is_key = true;
	}
	for (unsigned int i = 0; i < fields->len; i++) {
		const struct metric *metric = fields->pdata[i];

		sheet_add_column(sheet, metric->name, metric->heading, metric->unit)->optional =
			i >= MAX(2, canvas->query->order->len) && !canvas->query->fields->len &&
			metric->unit != UNIT_SERIES;
	}
	return sheet;
}

struct row *canvas_add_row(struct sheet *sheet, const struct group *group, const GPtrArray *fields)
{
	struct row *row = sheet_add_row(sheet);

	for (unsigned int i = 0; i < sheet->columns->len && sheet_column(sheet, i)->is_key; i++)
		row_add(row, i < group->n_values ? group->values[i] : text_cell(""));
	for (unsigned int i = 0; i < fields->len; i++)
		row_add(row, metric_value(fields->pdata[i], &group->sums));
	row->in_doubt = sums_in_doubt(&group->sums);
	row->source = group;
	return row;
}

void canvas_add_rows(struct sheet *sheet, const GPtrArray *groups, const GPtrArray *fields,
		     unsigned int limit)
{
	unsigned int shown = limit ? MIN(limit, groups->len) : groups->len;

	for (unsigned int i = 0; i < shown; i++)
		canvas_add_row(sheet, groups->pdata[i], fields);
	sheet->omitted += groups->len - shown;
}

void canvas_mark_exited(const struct canvas *canvas, const struct sheet *sheet)
{
	const char *key = sheet_column(sheet, 0)->name;

	for (unsigned int i = 0; i < sheet->rows->len; i++) {
		const struct row *row = sheet->rows->pdata[i];
		const struct group *group = row->source;

		if (!group->alive && group->values[0].type == CELL_TEXT &&
		    (g_str_equal(key, "container") || g_str_equal(key, "cgroup")))
			*row_cell(row, 0) = text_cell(document_text(canvas->document, "%s (exited)",
								    group->values[0].text));
	}
}

unsigned int canvas_limit(const struct canvas *canvas, unsigned int usual)
{
	if (canvas->options->limit)
		return canvas->options->limit;
	return canvas->options->audience == FOR_PEOPLE ? usual : 0;
}

bool canvas_has_stacks(const struct canvas *canvas)
{
	const GPtrArray *analyses = canvas->analyses;

	/* A decoder may have asked for stacks without -g. */
	for (unsigned int i = 0; i < analyses->len; i++) {
		const struct catalog *catalog =
			((const struct analysis *)analyses->pdata[i])->catalog;

		if ((catalog->recording->recording.flags & RECORDING_STACKS) ||
		    (g_hash_table_size(catalog->stacks) &&
		     !g_str_equal(canvas->query->domain, "slab")))
			return true;
	}
	return false;
}
