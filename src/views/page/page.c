/* SPDX-License-Identifier: MIT */
/* All that the HTML page shows: a profile, the overview's rows, a timeline, and what they cover. */
#include "base/tables.h"
#include "base/units.h"
#include "group/times.h"
#include "views/leaks.h"
#include "views/profile.h"
#include "views/timeline.h"
#include "views/view.h"

#define SERIES 8
#define LEAKS 5
#define KILLS 3
#define ROWS_AT_A_KILL 5

/* The page shows these first, and then the other metrics in the order of their table. */
static const enum metric_id *const leading_metrics =
	METRICS(METRIC_LIVE_BYTES, METRIC_LIVE, METRIC_CHARGED_BYTES, METRIC_PEAK_BYTES,
		METRIC_BYTES_ALLOC, METRIC_ALLOCS, METRIC_WASTE, METRIC_FRAG);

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

/* Tells the page all that it knows of the metrics. */
static void describe_metrics(struct report *report)
{
	struct table *table = document_add_table(report->document, "metrics", NULL);
	GPtrArray *list = report_metrics(report, leading_metrics);

	for (const struct metric *metric = metrics; metric->name; metric++)
		list_add_once(list, metric);
	ADD_COLUMNS(table, { "name", NULL, UNIT_TEXT }, { "heading", NULL, UNIT_TEXT },
		    { "help", NULL, UNIT_TEXT }, { "unit", NULL, UNIT_TEXT },
		    { "adds_up", NULL, UNIT_FLAG }, { "counts_live", NULL, UNIT_FLAG });
	for (unsigned int i = 0; i < list->len; i++) {
		const struct metric *metric = list->pdata[i];
		struct table_row *row;

		if (!report_has(report, metric))
			continue;
		row = table_add_row(table);
		ADD_CELLS(row, text_cell(metric->name), text_cell(metric->heading),
			  text_cell(metric->help), text_cell(unit_name(metric->unit)),
			  NUMBER_CELL(metric->adds_up), NUMBER_CELL(metric->counts_live));
	}
}

static void add_scope(struct table *table, const char *what, const char *text)
{
	ADD_ROW(table, text_cell(what), text_cell(text));
}

static void describe_captures(const struct report *report, struct table *scope)
{
	for (unsigned int i = 0; report->sets->len > 1 && i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		add_scope(scope, "Added together",
			  document_text(report->document, "%s, of %s", set->name,
					set->catalog->recording->recording.host));
	}
}

static void describe_time(const struct report *report, struct table *scope)
{
	Document *document = report->document;
	const struct row_set *set = report_set(report, 0);

	double start = catalog_seconds(set->catalog, set->start);

	document_summarize(document, "date", UNIT_TEXT,
			   text_cell(times_text(document, set, set->start, "%F %T %:z")));
	document_summarize(document, "start", UNIT_SECONDS, REAL_CELL(start));
	if (report->options->is_part_of_time && report->has_events)
		add_scope(scope, "Only the time",
			  document_text(document, "from %.1f s to %.1f s of the recording", start,
					start + cell_real(document_figure(document, "duration"))));
	for (unsigned int i = 0; i < document->preamble->len; i++)
		add_scope(scope, "Moment", document->preamble->pdata[i]);
}

/* Whoever gets the page has not seen the command that made it. */
static void describe_scope(const struct report *report, const struct table *rows)
{
	Document *document = report->document;
	const Query *query = report->query;
	struct table *scope = document_add_table(document, "scope", NULL);

	ADD_COLUMNS(scope, { "what", NULL, UNIT_TEXT }, { "text", NULL, UNIT_TEXT });
	describe_captures(report, scope);
	for (unsigned int i = 0; i < query->filters->len; i++) {
		g_autofree char *text = filter_text(query_filter(query, i));

		add_scope(scope, "Only what passes the filter",
			  document_text(document, "%s", text));
	}
	describe_time(report, scope);
	if (rows->omitted)
		add_scope(scope, "Only the largest rows",
			  document_text(document, "%u of %u, by %s. The totals are of them all.",
					rows->rows->len, rows->rows->len + rows->omitted,
					document->weight));
	if (query->depth >= 0)
		add_scope(scope, "Cgroups",
			  document_text(document, "are rolled up to depth %d", query->depth));
	if (query->irq_to_task)
		add_scope(scope, "Interrupts", "count for the tasks that they interrupted");
	if (document_figure(document, "domain_note").text)
		add_scope(scope, "Domain", document_figure(document, "domain_note").text);
}

static void include_overview(const struct report *report, Document *overview)
{
	static const char *const figures[] = { "held_bytes", "held_change",   "reclaimable_bytes",
					       "mem_total",  "kernel_bytes",  "memory_stat_source",
					       "dying",	     "snapshot_date", "block_bytes" };
	static const char *const tables[] = { "advice",	 "sentences", "history", "uses",
					      "holders", "blocks",    "blockers" };
	Document *document = report->document;

	document_keep(document, overview, (GDestroyNotify)document_free);
	document_take_table(document, overview, "rows", "containers");
	for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
		document_take_table(document, overview, tables[i], tables[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
		if (document_figure(overview, figures[i]).type != CELL_NULL)
			document_summarize(document, figures[i], UNIT_BYTES,
					   document_figure(overview, figures[i]));
	for (unsigned int i = 0; i < overview->warnings->len; i++)
		document_warn(document, "%s", (char *)overview->warnings->pdata[i]);
}

static GPtrArray *row_fields(const struct report *report)
{
	GPtrArray *fields = report_fields(report, NULL);

	for (unsigned int i = fields->len; i--;)
		if (fields->pdata[i] != &metric_hidden_frees &&
		    !report_has(report, fields->pdata[i]))
			g_ptr_array_remove_index(fields, i);
	return fields;
}

/* A flame graph can only add up, so the other metrics would just make the page larger. */
static GPtrArray *path_fields(const struct report *report)
{
	GPtrArray *fields = report_metrics(report, NULL);

	for (const struct metric *metric = metrics; metric->name; metric++)
		if (metric->adds_up && report_has(report, metric) &&
		    !query_find_key(report->query, metric->name))
			g_ptr_array_add(fields, (void *)metric);
	g_ptr_array_add(fields, (void *)&metric_hidden_frees);
	if (report->is_sampled)
		g_ptr_array_add(fields, (void *)&metric_least_error);
	return report_add_error(report, fields);
}

static uint64_t live_at(const struct group *group, unsigned int tick)
{
	return group->sums.series ? group->sums.series[tick] : 0;
}

static int most_live_first(const void *left, const void *right, void *tick)
{
	return COMPARE(live_at(*(const struct group *const *)right, GPOINTER_TO_UINT(tick)),
		       live_at(*(const struct group *const *)left, GPOINTER_TO_UINT(tick)));
}

/* For the latest kills: what was live at the last tick of the series before each. */
static void add_moments(const struct report *report)
{
	const struct row_set *set = report_set(report, 0);
	const GPtrArray *list = report_keys(report, 0, KEYS(BY_CONTAINER, BY_FUNCTION));
	GPtrArray *groups = report_group(report, list, NULL)->groups;
	struct table *table = report_table(report, "at_kills", NULL, list, NULL);
	uint64_t last = 0;

	ADD_COLUMNS(table, { "time", NULL, UNIT_SECONDS }, { "live_bytes", NULL, UNIT_BYTES });
	for (unsigned int i = set->oom_kills->len;
	     i-- && table->rows->len < KILLS * ROWS_AT_A_KILL;) {
		uint64_t time =
			g_array_index(set->oom_kills, struct oom_kill, i).note->oom_kill.time;
		uint64_t ticks = MIN((time - MIN(time, set->start)) / report->plan->tick,
				     set->series_length);

		if (!ticks || ticks == last)
			continue;
		last = ticks;
		g_ptr_array_sort_with_data(groups, most_live_first, GUINT_TO_POINTER(ticks - 1));
		for (unsigned int j = 0;
		     j < MIN(ROWS_AT_A_KILL, groups->len) && live_at(groups->pdata[j], ticks - 1);
		     j++) {
			struct table_row *row = report_add_row(table, groups->pdata[j], NULL);

			ADD_CELLS(row,
				  REAL_CELL(catalog_seconds(
					  set->catalog, set->start + ticks * report->plan->tick)),
				  NUMBER_CELL(live_at(groups->pdata[j], ticks - 1)));
		}
	}
}

static void draw(struct report *report)
{
	Document *document = report->document;
	bool any_live = report->total->counters.live_bytes;
	GPtrArray *ranking = report_ranking(report, any_live ? &metrics[METRIC_LIVE_BYTES] : NULL);
	GPtrArray *series_fields =
		report_add_error(report, report_metrics(report, METRICS(METRIC_LIVE_BYTES)));
	const struct table *timeline;

	document->weight = ((const struct metric *)ranking->pdata[0])->name;
	document_summarize(document, "weight", UNIT_TEXT, text_cell(document->weight));
	profile_add(report, ranking, row_fields(report), path_fields(report));
	describe_metrics(report);
	describe_scope(report, document_table(document, "rows"));
	g_ptr_array_add(series_fields, (void *)&metric_hidden_frees);
	timeline = timeline_add(report, "timeline", report_keys(report, 1, NULL), series_fields,
				SERIES);
	document_summarize(document, "omitted_rows", UNIT_COUNT,
			   NUMBER_CELL(document_table(document, "rows")->omitted));
	document_summarize(document, "omitted_series", UNIT_COUNT, NUMBER_CELL(timeline->omitted));
	document_summarize(document, "hidden_frees", UNIT_FLAG,
			   NUMBER_CELL(sums_in_doubt(report->total)));
	if (report->has_frees && report->plan->tick)
		leaks_add_growing(report, LEAKS);
	if (report->has_frees && report->plan->tick && report->sets->len == 1)
		add_moments(report);
	if (report->options->overview)
		include_overview(report, report->options->overview);
}

const struct view view_page = {
	.name = "page",
	.default_keys = KEYS(BY_CONTAINER, BY_FUNCTION),
	.snapshot_keys = KEYS(BY_CONTAINER, BY_KIND, BY_CACHE),
	.details = KEYS(BY_CONTAINER, BY_FUNCTION, BY_STACK),
	.series = true,
	.includes_overview = true,
	.hides_addresses = true,
	.draw = draw,
};
