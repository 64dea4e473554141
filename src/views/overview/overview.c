/* SPDX-License-Identifier: MIT */
/* The first screen: who holds kernel memory or has grown, and the call sites that matter most. */
#include "base/tables.h"
#include "base/text.h"
#include "group/snapshot.h"
#include "group/things.h"
#include "views/overview/advice.h"
#include "views/overview/columns.h"
#include "views/overview/fullness.h"
#include "views/overview/next_step.h"
#include "views/overview/remarks.h"
#include "views/overview/words.h"
#include "views/view.h"

#define SMALLEST_HEIGHT 24
#define LARGEST_HEIGHT 60
#define NARROW_WIDTH 80
/* The headline, the gap above the warnings and the hints, and the prompt. */
#define FIXED_LINES 3
/* The main table's gap, heading and count of further rows. */
#define TABLE_LINES 3
/* A list's gap and heading. */
#define LIST_LINES 2
#define FEWEST_ROWS 3
#define ROWS_IN_A_PIPE 10
#define MOST_SITES 5
#define MOST_REMARKS 2
#define MOST_WARNINGS 2
/* About what a call path takes on a narrow terminal. */
#define PATH_LINES 3
/* What the other columns take at most, on a narrow terminal. A longer description wraps. */
#define BESIDE_WORDS 52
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

static unsigned int lines_of(const GPtrArray *texts, const char *prefix)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < texts->len; i++) {
		g_autofree char *text = g_strconcat(prefix, texts->pdata[i], NULL);
		g_auto(GStrv) lines = text_wrap(text, NARROW_WIDTH, false);

		count += g_strv_length(lines);
	}
	return count;
}

/* The lines that all but the document's tables take on a narrow terminal. */
static unsigned int room_taken(const Document *document)
{
	const char *next = document->next_command;

	return FIXED_LINES + lines_of(document->preamble, "") +
	       lines_of(document->warnings, "Warning: ") + lines_of(document->hints, "") +
	       (next ? (strlen("Next: ") + strlen(next) - 1) / NARROW_WIDTH + 1 : 0);
}

static struct layout lay_out(const struct overview *overview)
{
	const struct report *report = overview->report;
	const struct table *caches = document_table(report->document, "caches");
	int room = CLAMP((int)report->options->height, SMALLEST_HEIGHT, LARGEST_HEIGHT) -
		   TABLE_LINES - (int)room_taken(report->document) -
		   (caches ? (int)caches->rows->len + 4 : 0);
	int count, sites;

	if (!report->has_events || overview->rank == &metric_rise)
		return (struct layout){ room - 1 };
	if (!report->options->height)
		return (struct layout){ ROWS_IN_A_PIPE, G_N_ELEMENTS(lists), MOST_SITES };
	/* The headline wraps, and the marks of merged caches and of unseen frees each take a line.
	 */
	room -= 1 + report_set(report, 0)->catalog->has_merged_caches +
		(report->total->counters.doubtful_bytes > 0);
	count = CLAMP((room - 2 * FEWEST_ROWS) / (LIST_LINES + 1), 0, (int)G_N_ELEMENTS(lists));
	sites = CLAMP((room - LIST_LINES * count - FEWEST_ROWS) / (count + 1), 1, MOST_SITES);
	return (struct layout){ room - count * (LIST_LINES + sites), count, sites };
}

/* What goes beneath a row. At most one of them is set. */
struct beneath {
	const char *path, *remark;
};

/* Only the first few rows get any. */
static struct beneath lines_beneath(const struct report *report, const struct group *row,
				    unsigned int *so_far)
{
	const char *path = *so_far ? NULL : words_path(report, row);
	const struct beneath lines = { path, path || *so_far >= MOST_REMARKS ?
						     NULL :
						     words_remark(report, row) };

	*so_far += path || lines.remark;
	return lines;
}

static unsigned int rows_that_fit(const struct overview *overview, int room)
{
	const GPtrArray *rows = overview->rows->groups;
	unsigned int width = overview->report->options->width;
	unsigned int count = 0, remarks = 0;

	for (; count < rows->len; count++) {
		const struct beneath lines =
			lines_beneath(overview->report, rows->pdata[count], &remarks);
		const char *words = words_for_row(overview->report, rows->pdata[count]);

		room -= 1 + (width && words && strlen(words) + BESIDE_WORDS > width) +
			(lines.remark != NULL) + (lines.path ? PATH_LINES : 0);
		if (room < 0 && count >= FEWEST_ROWS)
			break;
	}
	return count;
}

/* A leak is still there when its history ends, unlike a higher peak that has come and gone. */
static double lasting_rise(const struct group *row, const void *overview)
{
	const struct group *rise = ((const struct study *)row->sums.own)->rise;

	return rise_is_telling(rise) ? (double)rise_of(rise)->series[SERIES_LENGTH - 1] -
					       (double)rise_of(rise)->low :
				       0;
}

/*
 * Moves to the front the rows that must be in sight whatever their rank: the first, the verdicts',
 * that of the largest rise that has lasted, the largest holder's, and for up to half of the @limit
 * those of the containers that are nearly full.
 */
static void keep_in_sight(const struct overview *overview, const struct verdict *verdicts,
			  GPtrArray *rows, unsigned int limit)
{
	const GPtrArray *all = overview->rows->groups;
	unsigned int full = 0;

	g_ptr_array_set_size(rows, 1);
	for (size_t i = 0; i < VERDICTS; i++)
		list_add_once(rows, verdicts[i].row);
	list_add_once(rows, groups_highest(overview->rows->groups, lasting_rise, overview));
	if (overview->tells_growth)
		list_add_once(rows, groups_highest(all, report_paid_bytes, NULL));
	for (unsigned int i = 0; i < all->len && full < limit / 2; i++) {
		if (fullness_is_near(all->pdata[i]) &&
		    !limits_over(all->pdata[i]).binding.is_shared) {
			list_add_once(rows, all->pdata[i]);
			full++;
		}
	}
	for (unsigned int i = 0; rows->len < limit; i++)
		list_add_once(rows, all->pdata[i]);
}

static int by_rank(const void *left, const void *right)
{
	return (int)(*(const struct group *const *)left)->rank -
	       (int)(*(const struct group *const *)right)->rank;
}

static void add_rows(const struct overview *overview, const struct verdict *verdicts,
		     struct table *table, int room)
{
	const struct report *report = overview->report;
	g_autoptr(GPtrArray) rows = g_ptr_array_new();
	unsigned int limit = report_limit(report, MAX(rows_that_fit(overview, room), 1));
	unsigned int remarks = 0;

	g_ptr_array_extend(rows, overview->rows->groups, NULL, NULL);
	if (limit && limit < rows->len) {
		table->omitted = rows->len - limit;
		if (!report->options->limit)
			keep_in_sight(overview, verdicts, rows, limit);
		g_ptr_array_set_size(rows, (int)limit);
		g_ptr_array_sort(rows, by_rank);
	}
	columns_fill(overview, table, rows);
	for (unsigned int i = 0; i < rows->len; i++) {
		const struct beneath lines = lines_beneath(report, rows->pdata[i], &remarks);
		struct table_row *row = table->rows->pdata[i];

		row->remark = lines.remark;
		if (lines.path)
			g_ptr_array_add(row->paths = g_ptr_array_new(), (void *)lines.path);
	}
}

/* Trifles, and all after the first few, are left to the JSON. */
static void cut_warnings(const struct report *report)
{
	Document *document = report->document;
	unsigned int shown = MIN(document->warnings_up_to[WARN_OF_LIMITS], MOST_WARNINGS);
	unsigned int more = document->warnings->len - shown;

	g_ptr_array_set_size(document->warnings, (int)shown);
	for (enum gravity gravity = 0; gravity < N_GRAVITIES; gravity++)
		document->warnings_up_to[gravity] = MIN(document->warnings_up_to[gravity], shown);
	if (more)
		document_hint(document, "Add --format=json to see %s.",
			      things_counted(document, more, "lesser warning"));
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

	list_add_once(list, report->query->keys->pdata[0]);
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
		if (study_slab_change(overview, overview->rows->groups->pdata[i]).type != CELL_NULL)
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
	struct overview overview;
	struct verdict verdicts[VERDICTS];
	const char *for_kill;
	struct layout layout;

	overview_init(&overview, report);
	verdict_give(&overview, verdicts);
	for_kill = advice_give(&overview, verdicts);
	report->is_crowded = true;
	report->document->next_command = for_kill ? for_kill : next_step(&overview, verdicts);
	summarize(&overview);
	remarks_add(&overview);
	if (lacks_caches)
		snapshot_add_caches(report, report_keys(report, 0, NULL), CACHES_WITHOUT_SCAN);
	if (for_people)
		cut_warnings(report);
	layout = for_people || !report->has_events ?
			 lay_out(&overview) :
			 (struct layout){ 0, G_N_ELEMENTS(lists), MOST_SITES };
	add_rows(&overview, verdicts, table, layout.room);
	if (for_people)
		report_mark_exited(report, table);
	for (size_t i = !report->has_frees; i < G_N_ELEMENTS(lists) && layout.lists--; i++)
		add_sites(report, i, layout.sites);
}

const struct view view_overview = {
	.name = "overview",
	.default_keys = KEYS(BY_CONTAINER),
	.details = KEYS(BY_CACHE, BY_OWNER, BY_SIZE),
	.series = true,
	.shows_growth = true,
	.shows_holders = true,
	.shows_history = true,
	.draw = draw,
};
