/* SPDX-License-Identifier: MIT */
/* The first screen: who has grown, and the call sites that hold, allocate and waste the most. */
#include "group/kills.h"
#include "group/room.h"
#include "views/overview/advice.h"
#include "views/overview/holders.h"
#include "views/overview/suspect_table.h"

#define LARGEST_HEIGHT 200
/* The main table's gap, heading and count of further rows, and a headline that wraps. */
#define TABLE_LINES 4
/* A list's gap and heading. */
#define LIST_LINES 2
#define FEWEST_ROWS 4
#define ROWS_IN_A_PIPE 10
#define MOST_SITES 5

static const struct {
	const char *name, *title;
	const struct metric *weight;
	const enum metric_id *shown;
} lists[] = {
	{ "holding", "HOLDING THE MOST", &metric_certain_bytes,
	  METRICS(METRIC_LIVE_BYTES, METRIC_LIVE) },
	{ "allocating", "ALLOCATING THE MOST", &metrics[METRIC_BYTES_ALLOC],
	  METRICS(METRIC_BYTES_ALLOC, METRIC_ALLOCS) },
	{ "wasting", "WASTING THE MOST", &metrics[METRIC_WASTE],
	  METRICS(METRIC_WASTE, METRIC_FRAG) },
};

/* How much of each table people get. */
struct plan {
	unsigned int rows, lists, sites;
};

static struct plan plan_screen(const struct report *report)
{
	unsigned int height = CLAMP(report->options->height, ROOM_SMALLEST_HEIGHT, LARGEST_HEIGHT);
	/* The marks of merged caches and of unseen frees each take a line to explain. */
	int marks = (g_hash_table_size(report_set(report, 0)->catalog->merged_caches) > 0) +
		    (report->total->counters.doubtful_bytes > 0);
	int room = (int)height - TABLE_LINES - (int)room_taken(report->document) - marks;
	int count = CLAMP((room - FEWEST_ROWS) / (LIST_LINES + 1), 1, (int)G_N_ELEMENTS(lists));
	int sites = CLAMP((room - LIST_LINES * count) / (count + 1), 1, MOST_SITES);

	if (!report->options->height)
		return (struct plan){ ROWS_IN_A_PIPE, G_N_ELEMENTS(lists), MOST_SITES };
	return (struct plan){ MAX(room - count * (LIST_LINES + sites), FEWEST_ROWS), count, sites };
}

static void add_sites(struct report *report, const char *domain, size_t which, unsigned int limit)
{
	const struct grouping_request usual = report->request;
	GPtrArray *list = report_keys(report, 0, KEYS(BY_CALLSITE));
	GPtrArray *ranking = report_metrics(report, lists[which].shown);
	GPtrArray *fields =
		report->options->audience == FOR_PEOPLE ?
			report_add_error(report, report_metrics(report, lists[which].shown)) :
			report_fields(report, NULL);
	const Grouping *sites;
	struct table *table;

	if (report->query->keys->pdata[0] != list->pdata[0])
		g_ptr_array_add(list, report->query->keys->pdata[0]);
	if (report->options->audience == FOR_PROGRAMS && g_str_equal(domain, ALL_DOMAIN))
		keys_append(list, KEYS(BY_KIND));
	g_ptr_array_insert(ranking, 0, (void *)lists[which].weight);
	report->request.domain = domain;
	report->request.notes = 0;
	sites = report_group(report, list, ranking);
	report->request = usual;
	table = report_table(report, lists[which].name, NULL, list, fields);
	table_column(table, 0)->heading = lists[which].title;
	for (unsigned int i = 0; i < MIN(limit, sites->groups->len); i++) {
		const struct group *site = sites->groups->pdata[i];

		if (cell_real(metric_value(ranking->pdata[1], &site->sums)) > 0)
			report_add_row(table, site, fields);
	}
}

static void draw_events(struct report *report)
{
	const struct suspects suspects = suspects_find(report);
	struct table *table = suspect_table_begin(report, &suspects);
	struct plan plan = { 0, G_N_ELEMENTS(lists), MOST_SITES };

	document_summarize(report->document, "sites_domain", UNIT_TEXT, text_cell(suspects.domain));
	kills_announce(report);
	advice_give(report, &suspects);
	if (report->options->audience == FOR_PEOPLE)
		plan = plan_screen(report);
	suspect_table_fill(report, &suspects, table, plan.rows);
	for (size_t i = !report->has_frees; i < G_N_ELEMENTS(lists) && plan.lists--; i++)
		add_sites(report, suspects.domain, i, plan.sites);
}

static void draw(struct report *report)
{
	report->is_crowded = report->has_events;
	if (report->has_events)
		draw_events(report);
	else
		holders_draw(report);
}

const struct view view_overview = {
	.name = "overview",
	.default_keys = KEYS(BY_CONTAINER),
	.details = KEYS(BY_CACHE, BY_OWNER),
	.series = true,
	.shows_growth = true,
	.draw = draw,
};
