/* SPDX-License-Identifier: MIT */
/* The first screen: who holds kernel memory or has grown, and the call sites that matter most. */
#include "group/merged_caches.h"
#include "group/room.h"
#include "group/snapshot.h"
#include "views/overview/advice.h"
#include "views/overview/columns.h"
#include "views/overview/next_step.h"
#include "views/overview/remarks.h"
#include "views/overview/words.h"
#include "views/view.h"

#define LARGEST_HEIGHT 60
/* The main table's gap, heading and count of further rows. */
#define TABLE_LINES 3
/* A list's gap and heading. */
#define LIST_LINES 2
#define FEWEST_ROWS 3
#define ROWS_IN_A_PIPE 10
#define MOST_SITES 5
#define MOST_REMARKS 2
#define CACHES_WITHOUT_SCAN 3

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

/* How the lines of the screen are shared out. */
struct layout {
	int room; /* for the main table's rows */
	unsigned int lists, sites;
};

static struct layout lay_out(const struct report *report)
{
	const struct table *caches = document_table(report->document, "caches");
	int room = CLAMP((int)report->options->height, ROOM_SMALLEST_HEIGHT, LARGEST_HEIGHT) -
		   TABLE_LINES - (int)room_taken(report->document) -
		   (caches ? (int)caches->rows->len + 4 : 0);
	int count, sites;

	if (!report->has_events)
		return (struct layout){ room };
	if (!report->options->height)
		return (struct layout){ ROWS_IN_A_PIPE, G_N_ELEMENTS(lists), MOST_SITES };
	/* The headline wraps, and the marks of merged caches and of unseen frees each take a line.
	 */
	room -= 1 + (g_hash_table_size(report_set(report, 0)->catalog->merged_caches) > 0) +
		(report->total->counters.doubtful_bytes > 0);
	count = CLAMP((room - FEWEST_ROWS - 1) / (LIST_LINES + 1), 1, (int)G_N_ELEMENTS(lists));
	sites = CLAMP((room - LIST_LINES * count) / (count + 1), 1, MOST_SITES);
	return (struct layout){ room - count * (LIST_LINES + sites), count, sites };
}

/* A row may take more lines than its own: a remark, and the other names of a merged cache. */
static unsigned int rows_that_fit(const struct overview *overview, int room)
{
	g_autoptr(GHashTable) caches = g_hash_table_new(g_str_hash, g_str_equal);
	const struct report *report = overview->report;
	const GPtrArray *rows = overview->rows->groups;
	unsigned int count = 0, remarks = 0;

	for (; count < rows->len; count++) {
		const char *cache =
			report_text(report, study_of(rows->pdata[count])->largest, BY_CACHE);

		room -= 1 + (words_remark(report, rows->pdata[count]) && remarks++ < MOST_REMARKS);
		if (cache && !report->is_crowded && !study_of(rows->pdata[count])->holder &&
		    g_hash_table_add(caches, (char *)cache))
			room -= (int)room_lines(merged_caches_hint(report, cache));
		if (room < 0 && count >= FEWEST_ROWS)
			break;
	}
	return count;
}

static void add_rows(const struct overview *overview, struct table *table, int room)
{
	const struct report *report = overview->report;
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	unsigned int limit = report_limit(report, MAX(rows_that_fit(overview, room), 1));
	unsigned int remarks = 0;

	g_ptr_array_extend(rows, overview->rows->groups, NULL, NULL);
	if (limit && limit < rows->len) {
		if (overview->tells_growth && !report->options->limit)
			report_keep_in_sight(rows, report_largest_holder(rows), limit - 1);
		table->omitted = rows->len - limit;
		g_ptr_array_set_size(rows, (int)limit);
	}
	columns_fill(overview, table, rows);
	for (unsigned int i = 0; i < rows->len && remarks < MOST_REMARKS; i++) {
		struct table_row *row = table->rows->pdata[i];

		row->remark = words_remark(report, rows->pdata[i]);
		remarks += row->remark != NULL;
	}
}

static void add_sites(const struct report *report, size_t which, unsigned int limit)
{
	bool for_people = report->options->audience == FOR_PEOPLE;
	GPtrArray *list = report_keys(report, 0, KEYS(BY_CALLSITE));
	GPtrArray *ranking = report_metrics(report, lists[which].shown);
	GPtrArray *fields =
		for_people ? report_add_error(report, report_metrics(report, lists[which].shown)) :
			     report_fields(report, NULL);
	struct grouping_request request = report_request(report, list, ranking);
	const Grouping *sites;
	struct table *table;

	if (report->query->keys->pdata[0] != list->pdata[0])
		g_ptr_array_add(list, report->query->keys->pdata[0]);
	keys_append(list, for_people ? NULL : KEYS(BY_KIND));
	g_ptr_array_insert(ranking, 0, (void *)lists[which].weight);
	request.part = NO_PART;
	sites = report_group_as(report, request);
	table = report_table(report, lists[which].name, NULL, list, fields);
	table_column(table, 0)->heading = lists[which].title;
	for (unsigned int i = 0; i < MIN(limit, sites->groups->len); i++) {
		const struct group *site = sites->groups->pdata[i];

		if (cell_real(metric_value(ranking->pdata[1], &site->sums)) > 0)
			report_add_row(table, site, fields);
	}
}

static void summarize(const struct overview *overview)
{
	Document *document = overview->report->document;
	const char *file = NULL;

	for (unsigned int i = 0; i < overview->rows->groups->len; i++)
		if (study_of(overview->rows->groups->pdata[i])->slab)
			file = overview_is_legacy(overview) ? "memory.kmem.usage_in_bytes" :
							      "memory.stat";
	document_summarize(document, "memory_stat_source", UNIT_TEXT, text_cell(file));
	document_summarize(document, "sites_domain", UNIT_TEXT,
			   document_figure(document, "domain"));
}

static void draw(struct report *report)
{
	bool for_people = report->options->audience == FOR_PEOPLE;
	bool lacks_caches =
		!report->has_events && !document_figure(report->document, "scanned").number;
	struct table *table = document_add_table(report->document, "rows", NULL);
	const struct overview overview = overview_study(report);
	const char *for_kill = advice_give(&overview);
	struct layout layout;

	report->is_crowded = report->has_events || lacks_caches;
	report->document->next_command = for_kill ? for_kill : next_step(&overview);
	summarize(&overview);
	remarks_add(&overview);
	if (lacks_caches)
		snapshot_add_caches(report, report_keys(report, 0, NULL), CACHES_WITHOUT_SCAN);
	layout = for_people || !report->has_events ?
			 lay_out(report) :
			 (struct layout){ 0, G_N_ELEMENTS(lists), MOST_SITES };
	add_rows(&overview, table, layout.room);
	if (for_people)
		report_mark_exited(report, table);
	for (size_t i = !report->has_frees; i < G_N_ELEMENTS(lists) && layout.lists--; i++)
		add_sites(report, i, layout.sites);
}

const struct view view_overview = {
	.name = "overview",
	.default_keys = KEYS(BY_CONTAINER),
	.details = KEYS(BY_CACHE, BY_OWNER),
	.series = true,
	.shows_growth = true,
	.shows_holders = true,
	.draw = draw,
};
