/* SPDX-License-Identifier: MIT */
/* Live bytes over time, and the profile that the pictures are made from, which includes them. */
#include "base/units.h"
#include "views/kills.h"

#define USUAL_ROWS 15
#define PROFILE_SERIES 8
/* The page shows these first, and then the other metrics in the order of their table. */
static const enum metric_id *const leading_metrics =
	METRICS(METRIC_LIVE_BYTES, METRIC_LIVE, METRIC_CHARGED_BYTES, METRIC_PEAK_BYTES,
		METRIC_BYTES_ALLOC, METRIC_ALLOCS, METRIC_WASTE, METRIC_FRAG);

static void add_series(struct report *report, const char *name, const GPtrArray *list,
		       GPtrArray *fields, unsigned int limit)
{
	const Grouping *rows =
		report_group(report, list, report_ranking(report, &metrics[METRIC_PEAK_BYTES]));
	struct table *table;

	g_ptr_array_add(fields, (void *)&metric_series);
	table = report_table(report, name, NULL, list, fields);
	if (report->has_frees)
		report_add_rows(table, rows->groups, fields, limit);
	document_summarize(report->document, "step", UNIT_SECONDS,
			   REAL_CELL((double)report->query->tick / SECOND));
}

static void draw_timeline(struct report *report)
{
	add_series(report, "rows", report->query->keys,
		   report_fields(report, METRICS(METRIC_LIVE_BYTES, METRIC_PEAK_BYTES)),
		   report_limit(report, USUAL_ROWS));
	if (report->options->audience == FOR_PEOPLE)
		kills_add_table(report);
	if (!report->has_frees)
		document_warn(report->document,
			      "the domain %s has no frees to pair, so it has no live bytes",
			      report->query->domain);
	document_hint(
		report->document,
		"Each line runs from the start to the end, and is scaled to its own highest point.");
}

/* Formats add paths up, so a limit must keep all of a row's paths or none. */
static void add_paths(struct report *report, Grouping *rows, const GPtrArray *ranking,
		      const GPtrArray *fields)
{
	GPtrArray *list = report_keys(report, G_MAXUINT, KEYS(BY_CONTAINER, BY_POD, BY_IMAGE));
	unsigned int limit = report->options->limit ? report->options->limit : G_MAXUINT;
	struct table *table;

	g_ptr_array_add(list, (void *)&keys[BY_STACK]);
	table = report_table(report, "paths", NULL, list, fields);
	table_column(table, list->len - 1)->name = "frames";
	grouping_nest(rows, report_group(report, list, ranking));
	for (unsigned int i = 0; i < MIN(limit, rows->groups->len); i++)
		report_add_rows(table, ((const struct group *)rows->groups->pdata[i])->children,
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
static void describe_metrics(struct report *report)
{
	struct table *table = document_add_table(report->document, "metrics", NULL);
	GPtrArray *list = report_metrics(report, leading_metrics);

	for (const struct metric *metric = metrics; metric->name; metric++)
		if (!g_ptr_array_find(list, metric, NULL))
			g_ptr_array_add(list, (void *)metric);
	table_add_column(table, "name", NULL, UNIT_TEXT);
	table_add_column(table, "heading", NULL, UNIT_TEXT);
	table_add_column(table, "help", NULL, UNIT_TEXT);
	table_add_column(table, "unit", NULL, UNIT_TEXT);
	table_add_column(table, "adds_up", NULL, UNIT_FLAG);
	table_add_column(table, "counts_live", NULL, UNIT_FLAG);
	for (unsigned int i = 0; i < list->len; i++) {
		const struct metric *metric = list->pdata[i];
		struct table_row *row;

		if (!report_has(report, metric))
			continue;
		row = table_add_row(table);
		table_row_add(row, text_cell(metric->name));
		table_row_add(row, text_cell(metric->heading));
		table_row_add(row, text_cell(metric->help));
		table_row_add(row, text_cell(unit_name(metric->unit)));
		table_row_add(row, NUMBER_CELL(metric->adds_up));
		table_row_add(row, NUMBER_CELL(metric->counts_live));
	}
}

/* The frames end in the allocating function, or in a snapshot in the kind and the cache. */
static bool is_in_frames(const struct report *report, const struct key *key)
{
	if (!report->has_events && (key == &keys[BY_KIND] || key == &keys[BY_CACHE]))
		return true;
	return key == &keys[BY_FUNCTION] || key == &keys[BY_STACK];
}

static void describe_keys(const struct report *report)
{
	struct table *table = document_add_table(report->document, "keys", NULL);

	table_add_column(table, "name", NULL, UNIT_TEXT);
	table_add_column(table, "in_frames", NULL, UNIT_FLAG);
	for (unsigned int i = 0; i < report->query->keys->len; i++) {
		const struct key *key = report->query->keys->pdata[i];
		struct table_row *row = table_add_row(table);

		table_row_add(row, text_cell(key->name));
		table_row_add(row, NUMBER_CELL(is_in_frames(report, key)));
	}
}

static void draw_profile(struct report *report)
{
	const GPtrArray *list = report->query->keys;
	GPtrArray *ranking = report_ranking(report, NULL);
	GPtrArray *fields = report_fields(report, NULL);
	Grouping *rows = report_group(report, list, ranking);

	report_add_rows(report_table(report, "rows", NULL, list, fields), rows->groups, fields,
			report->options->limit);
	describe_keys(report);
	describe_metrics(report);
	add_paths(report, rows, ranking, fields);
	add_series(report, "timeline", report_keys(report, 1, NULL),
		   report_metrics(report, METRICS(METRIC_LIVE_BYTES)), PROFILE_SERIES);
}

const struct view view_timeline = {
	.name = "timeline",
	.needs = NEEDS_EVENTS,
	.default_keys = KEYS(BY_CONTAINER),
	.series = true,
	.draw = draw_timeline,
};
const struct view view_profile = {
	.name = "profile",
	.default_keys = KEYS(BY_CONTAINER, BY_FUNCTION),
	.snapshot_keys = KEYS(BY_CONTAINER, BY_KIND, BY_CACHE),
	.details = KEYS(BY_CONTAINER, BY_STACK),
	.series = true,
	.draw = draw_profile,
};
