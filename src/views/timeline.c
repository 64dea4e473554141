/* SPDX-License-Identifier: MIT */
/* Live bytes over time, and the profile that the pictures are made from, which includes them. */
#include "views/canvas.h"

#define USUAL_ROWS 15
#define PROFILE_SERIES 8
/* The page shows these first, and then the other metrics in the order of their table. */
#define LEADING_METRICS "live_bytes,live,charged_bytes,peak_bytes,bytes_alloc,allocs,waste,frag"

static void add_series(struct canvas *canvas, const char *name, const GPtrArray *list,
		       GPtrArray *fields, unsigned int limit)
{
	const Grouping *rows =
		canvas_group(canvas, list, canvas_order(canvas, metric_find("peak_bytes")));
	struct sheet *sheet;

	g_ptr_array_add(fields, (void *)&metric_series);
	sheet = canvas_sheet(canvas, name, NULL, list, fields);
	if (canvas->total->paired)
		canvas_add_rows(sheet, rows->groups, fields, limit);
	document_summarize(canvas->document, "step", UNIT_SECONDS,
			   REAL_CELL(canvas->request.tick_seconds));
}

static void draw_timeline(struct canvas *canvas)
{
	add_series(canvas, "rows", canvas->query->keys,
		   canvas_fields(canvas, "live_bytes,peak_bytes"),
		   canvas_limit(canvas, USUAL_ROWS));
	if (!canvas->total->paired)
		document_warn(canvas->document,
			      "the domain %s has no frees to pair, so it has no live bytes",
			      canvas->query->domain);
	document_hint(
		canvas->document,
		"Each line runs from the start to the end, and is scaled to its own highest point.");
}

/* Formats add paths up, so a limit must keep all of a row's paths or none. */
static void add_paths(struct canvas *canvas, Grouping *rows, const GPtrArray *order,
		      const GPtrArray *fields)
{
	GPtrArray *list = canvas_keys(canvas, G_MAXUINT, "container,pod,image");
	unsigned int limit = canvas->options->limit ? canvas->options->limit : G_MAXUINT;
	struct sheet *sheet;

	g_ptr_array_add(list, (void *)key_find("stack"));
	sheet = canvas_sheet(canvas, "paths", NULL, list, fields);
	sheet_column(sheet, list->len - 1)->name = "frames";
	grouping_nest(rows, canvas_group(canvas, list, order));
	for (unsigned int i = 0; i < MIN(limit, rows->groups->len); i++)
		canvas_add_rows(sheet, ((const struct group *)rows->groups->pdata[i])->children,
				fields, 0);
}

static const char *unit_name(enum unit unit)
{
	static const char *const names[] = {
		[UNIT_COUNT] = "count",		[UNIT_BYTES] = "bytes",
		[UNIT_PERCENT] = "percent",	[UNIT_NANOSECONDS] = "nanoseconds",
		[UNIT_SECONDS] = "seconds",	[UNIT_COUNT_RATE] = "count_rate",
		[UNIT_BYTE_RATE] = "byte_rate",
	};

	return unit < G_N_ELEMENTS(names) ? names[unit] : NULL;
}

/* Tells the HTML page all that it knows of the metrics. */
static void describe_metrics(struct canvas *canvas)
{
	struct sheet *sheet = document_add_sheet(canvas->document, "metrics", NULL);
	GPtrArray *list = canvas_metrics(canvas, LEADING_METRICS);

	for (const struct metric *metric = metrics; metric->name; metric++)
		if (!g_ptr_array_find(list, metric, NULL))
			g_ptr_array_add(list, (void *)metric);
	sheet_add_column(sheet, "name", NULL, UNIT_TEXT);
	sheet_add_column(sheet, "heading", NULL, UNIT_TEXT);
	sheet_add_column(sheet, "help", NULL, UNIT_TEXT);
	sheet_add_column(sheet, "unit", NULL, UNIT_TEXT);
	sheet_add_column(sheet, "adds_up", NULL, UNIT_FLAG);
	sheet_add_column(sheet, "counts_live", NULL, UNIT_FLAG);
	for (unsigned int i = 0; i < list->len; i++) {
		const struct metric *metric = list->pdata[i];
		struct row *row = sheet_add_row(sheet);

		row_add(row, text_cell(metric->name));
		row_add(row, text_cell(metric->heading));
		row_add(row, text_cell(metric->help));
		row_add(row, text_cell(unit_name(metric->unit)));
		row_add(row, NUMBER_CELL(metric->adds_up));
		row_add(row, NUMBER_CELL(metric->counts_live));
	}
}

static void draw_profile(struct canvas *canvas)
{
	const GPtrArray *list = canvas->query->keys;
	GPtrArray *order = canvas_order(canvas, NULL);
	GPtrArray *fields = canvas_fields(canvas, "");
	Grouping *rows = canvas_group(canvas, list, order);
	struct sheet *sheet;

	canvas_add_rows(canvas_sheet(canvas, "rows", NULL, list, fields), rows->groups, fields,
			canvas->options->limit);

	sheet = document_add_sheet(canvas->document, "keys", NULL);
	sheet_add_column(sheet, "name", NULL, UNIT_TEXT);
	for (unsigned int i = 0; i < list->len; i++)
		row_add(sheet_add_row(sheet),
			text_cell(((const struct key *)list->pdata[i])->name));

	describe_metrics(canvas);
	add_paths(canvas, rows, order, fields);
	add_series(canvas, "timeline", canvas_keys(canvas, 1, ""),
		   canvas_metrics(canvas, "live_bytes"), PROFILE_SERIES);
}

const struct view view_timeline = { "timeline", "container", "", true, draw_timeline };
const struct view view_profile = { "profile", "container,function", "container,stack", true,
				   draw_profile };
