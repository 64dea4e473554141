/* SPDX-License-Identifier: MIT */
/* Fragmentation at three levels: within objects, within slabs, and among pages. */
#include "base/tables.h"
#include "group/huge_blocks.h"
#include "views/frag/blocks.h"
#include "views/view.h"

#define USUAL_ROWS 8
#define PAGE_DOMAIN "page"

static const char *const page_order[] = { "order", NULL };

static struct cell mean_request_value(const struct sums *sums)
{
	return sums->counters.allocs ?
		       NUMBER_CELL(sums->counters.bytes_req / sums->counters.allocs) :
		       NULL_CELL;
}

/* The room that the row leaves on its pages, weighed so that a big, dense holder does not lead. */
static struct cell slack_value(const struct sums *sums)
{
	double pinned = (double)sums->pinned_bytes;
	double spare = pinned - MIN(pinned, (double)sums->counters.live_bytes);

	return REAL_CELL(spare > 0 ? spare * (spare / pinned) * (spare / pinned) : 0);
}

static struct cell pinning_value(const struct sums *sums)
{
	if (!sums->counters.live_bytes)
		return NULL_CELL;
	return REAL_CELL(100 * (double)sums->counters.live_bytes / (double)sums->pinned_bytes);
}

static const struct metric mean_request = { "request", .heading = "REQUEST", .unit = UNIT_ID,
					    .value = mean_request_value };
static const struct metric slack = { "slack", .needs = KNOWN_FREES | KNOWN_PAGES,
				     .value = slack_value };
static const struct metric density = { "density", .unit = UNIT_PERCENT,
				       .needs = KNOWN_FREES | KNOWN_PAGES, .value = pinning_value };

/* Leaves out the rows whose first metric is 0. */
static void add_ranking(const struct report *report, const char *name, const char *title,
			struct grouping_request request, const GPtrArray *fields)
{
	const Grouping *rows = report_group_as(report, request);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	for (unsigned int i = 0; i < rows->groups->len; i++)
		if (cell_real(metric_value(request.ranking->pdata[0],
					   &((struct group *)rows->groups->pdata[i])->sums)) > 0)
			g_ptr_array_add(chosen, rows->groups->pdata[i]);
	report_add_rows(report_table(report, name, title, request.keys, fields), chosen, fields,
			report_limit(report, USUAL_ROWS));
}

static struct grouping_request with_pages(struct grouping_request request)
{
	request.pinned = true;
	return request;
}

static void add_objects(struct report *report)
{
	const GPtrArray *list = report->query->keys;
	GPtrArray *fields = report_fields(
		report, METRICS(METRIC_WASTE, METRIC_FRAG, METRIC_LIVE_BYTES, METRIC_PINNED_BYTES));
	GPtrArray *ranking = report_ranking(report, &metrics[METRIC_WASTE]);
	struct grouping_request request = with_pages(report_request(report, list, ranking));

	/* A recording's rows are of its events alone, unless the user has asked for more. */
	if (report->has_events && !report->plan->wants_snapshot) {
		request.part = NO_PART;
		report_drop_snapshot_fields(report, fields);
	}
	report_add_rows(report_table(report, "rows", NULL, list, fields),
			report_group_as(report, request)->groups, fields,
			report_limit(report, USUAL_ROWS));

	fields = report_metrics(report, METRICS(METRIC_WASTE, METRIC_FRAG, METRIC_ALLOCS));
	g_ptr_array_insert(fields, 0, (void *)&mean_request);
	add_ranking(report, "rounding",
		    "Rounding: the SIZE class, and the mean REQUEST that lands in it",
		    report_request(report,
				   report_keys(report, G_MAXUINT, KEYS(BY_CALLSITE, BY_SIZE)),
				   report_metrics(report, METRICS(METRIC_WASTE))),
		    fields);

	fields = report_metrics(report,
				METRICS(METRIC_PINNED_BYTES, METRIC_LIVE_BYTES, METRIC_LIVE));
	g_ptr_array_add(fields, (void *)&density);
	ranking = report_metrics(report, NULL);
	g_ptr_array_add(ranking, (void *)&slack);
	add_ranking(report, "pinning", "Slabs: who keeps many pages alive with few objects",
		    with_pages(report_request(
			    report, report_keys(report, G_MAXUINT, KEYS(BY_CALLSITE, BY_CACHE)),
			    ranking)),
		    fields);
}

struct cache {
	const char *host;
	const struct listed_cache *listed;
};

static uint64_t unused_bytes(const struct note *note)
{
	return note->slab_cache.total_bytes -
	       MIN(note->slab_cache.total_bytes, note->slab_cache.used_bytes);
}

static int most_unused_first(const void *left, const void *right)
{
	const struct note *a = ((const struct cache *)left)->listed->last;
	const struct note *b = ((const struct cache *)right)->listed->last;
	int order = COMPARE(unused_bytes(b), unused_bytes(a));

	return order ? order : strcmp(a->slab_cache.name, b->slab_cache.name);
}

static void collect_caches(const struct catalog *catalog, GArray *caches)
{
	g_autoptr(GList) all = g_hash_table_get_values(catalog->caches);

	for (const GList *item = all; item; item = item->next)
		g_array_append_vals(
			caches, &(struct cache){ catalog->recording->recording.host, item->data },
			1);
}

static void add_host_column(const struct report *report, struct table *table)
{
	table_add_column(table, "host", NULL, UNIT_TEXT)->shown_to =
		report->sets->len > 1 ? TO_ALL : TO_MACHINES;
}

/* A snapshot is one moment, which counts as the end. */
static void add_start_column(const struct report *report, struct table *table, const char *name,
			     const char *heading, enum unit unit)
{
	table_add_column(table, name, heading, unit)->shown_to =
		report->has_events ? TO_ALL : TO_MACHINES;
}

static void add_caches(const struct report *report)
{
	struct table *table =
		document_add_table(report->document, "slabs",
				   "Slabs: the caches with the most unused room, host-wide");
	g_autoptr(GArray) caches = g_array_new(FALSE, FALSE, sizeof(struct cache));
	unsigned int limit = report_limit(report, USUAL_ROWS);

	for (unsigned int i = 0; i < report->sets->len; i++)
		collect_caches(report_set(report, i)->catalog, caches);
	g_array_sort(caches, most_unused_first);
	add_host_column(report, table);
	table_add_column(table, "cache", NULL, UNIT_TEXT);
	add_start_column(report, table, "used_start", "USED, START", UNIT_BYTES);
	add_start_column(report, table, "total_start", "OF", UNIT_BYTES);
	ADD_COLUMNS(table, { "used_end", report->has_events ? "USED, END" : "USED", UNIT_BYTES },
		    { "total_end", "OF", UNIT_BYTES },
		    { "aliases", "MERGED WITH", UNIT_TEXT, .optional = true });
	table->omitted = limit ? caches->len - MIN(limit, caches->len) : 0;
	for (unsigned int i = 0; i < caches->len - table->omitted; i++) {
		const struct cache *cache = &g_array_index(caches, struct cache, i);
		const struct note *last = cache->listed->last;
		struct table_row *row = table_add_row(table);

		ADD_CELLS(row, text_cell(cache->host), text_cell(last->slab_cache.name));
		for (size_t phase = 0; phase < N_PHASES; phase++) {
			const struct note *note = cache->listed->at[phase];

			ADD_CELLS(row, note ? NUMBER_CELL(note->slab_cache.used_bytes) : NULL_CELL,
				  note ? NUMBER_CELL(note->slab_cache.total_bytes) : NULL_CELL);
		}
		table_row_add(row, text_cell(last->slab_cache.aliases));
	}
	if (!caches->len)
		document_hint(
			report->document,
			"This capture has no snapshots of /proc/slabinfo: kmem record takes them, as root.");
}

static void add_free_pages(struct table *table, const struct catalog *catalog)
{
	struct note *const *at = catalog->free_pages;
	const struct note *last = at[PHASE_END] ? at[PHASE_END] : at[PHASE_START];
	uint64_t n_orders = last ? MIN(last->free_pages.n_orders, 32) : 0;

	for (uint64_t order = 0; order < n_orders; order++) {
		struct table_row *row = table_add_row(table);

		ADD_CELLS(row, text_cell(catalog->recording->recording.host), NUMBER_CELL(order),
			  NUMBER_CELL(catalog->recording->recording.page_size << order));
		for (size_t phase = 0; phase < N_PHASES; phase++)
			table_row_add(row,
				      at[phase] && order < at[phase]->free_pages.n_orders ?
					      NUMBER_CELL(at[phase]->free_pages.blocks[order]) :
					      NULL_CELL);
	}
}

/* Ranks the page domain by one metric: by the user's keys, the call site, and some @attributes. */
static void add_page_ranking(const struct report *report, const char *name, const char *title,
			     const char *const *attributes, enum metric_id id)
{
	GPtrArray *list = report_keys(report, G_MAXUINT, KEYS(BY_CALLSITE));
	const GPtrArray *ranking = report_metrics(report, METRICS(id));

	query_append_attributes(report->query, list, attributes);
	add_ranking(report, name, title,
		    (struct grouping_request){ report->query, report->sets, PAGE_DOMAIN, NO_PART,
					       list, ranking },
		    ranking);
}

static void add_pages(struct report *report)
{
	struct table *table = document_add_table(report->document, "free_pages",
						 "Pages: free blocks by order, host-wide");
	bool traced = false;

	add_host_column(report, table);
	ADD_COLUMNS(table, { "order", NULL, UNIT_ID }, { "block_bytes", "BLOCK", UNIT_BYTES });
	add_start_column(report, table, "start", "FREE, START", UNIT_COUNT);
	table_add_column(table, "end", report->has_events ? "FREE, END" : "FREE", UNIT_COUNT);
	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct catalog *catalog = report_set(report, i)->catalog;

		add_free_pages(table, catalog);
		traced |= catalog_domain(catalog, PAGE_DOMAIN) != NULL;
	}
	add_page_ranking(report, "fallbacks", "Pages: who took blocks from another migrate type",
			 (const char *[]){ "order", "migratetype", "fallback_type", NULL },
			 METRIC_EVENTS);
	add_page_ranking(report, "failures", "Pages: whose allocations failed", page_order,
			 METRIC_FAILED);
	if (!traced)
		document_hint(
			report->document,
			"For who causes fallbacks and whose pages fail, record with -e page.");
}

static void draw(struct report *report)
{
	bool leads_with_blocks =
		report->options->audience == FOR_PEOPLE && huge_blocks_of(report).block_bytes;

	if (leads_with_blocks)
		blocks_add_blockers(report, USUAL_ROWS / 2);
	if (report->has_events || !leads_with_blocks)
		add_objects(report);
	if (!leads_with_blocks)
		blocks_add_blockers(report, 0);
	blocks_add_sparse_slabs(report, USUAL_ROWS / 2);
	add_caches(report);
	add_pages(report);
	report->document->if_empty = leads_with_blocks ? "No container has pages in the way." :
							 report->document->if_empty;
}

const struct view view_frag = {
	.name = "frag",
	.default_keys = KEYS(BY_CONTAINER),
	.details = KEYS(BY_CACHE, BY_SIZE),
	.attributes = page_order,
	.adds_snapshot = true,
	.shows_holders = true,
	.draw = draw,
};
