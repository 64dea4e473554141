/* SPDX-License-Identifier: MIT */
/* Fragmentation at three levels: within objects, within slabs, and among pages. */
#include "views/canvas.h"

#define USUAL_ROWS 8

static struct cell mean_request_value(const struct sums *sums)
{
	return sums->counters.allocs ?
		       NUMBER_CELL(sums->counters.bytes_req / sums->counters.allocs) :
		       NULL_CELL;
}

/* The room that the row leaves on its pages, weighed so that a big, dense holder does not lead. */
static struct cell slack_value(const struct sums *sums)
{
	double pinned = cell_real(sums->pinned_bytes);
	double spare = pinned - MIN(pinned, (double)sums->counters.live_bytes);

	return REAL_CELL(spare > 0 ? spare * (spare / pinned) * (spare / pinned) : 0);
}

static struct cell pinning_value(const struct sums *sums)
{
	if (sums->pinned_bytes.type == CELL_NULL || !sums->counters.live_bytes)
		return NULL_CELL;
	return REAL_CELL(100 * (double)sums->counters.live_bytes / cell_real(sums->pinned_bytes));
}

static const struct metric mean_request = { "request", .heading = "REQUEST", .unit = UNIT_ID,
					    .value = mean_request_value };
static const struct metric slack = { "slack", .needs_pairing = true, .value = slack_value };
static const struct metric density = { "density", .unit = UNIT_PERCENT, .needs_pairing = true,
				       .value = pinning_value };

/* Leaves out the rows whose first metric is 0. */
static void add_ranking(struct canvas *canvas, const char *name, const char *title,
			const GPtrArray *list, const GPtrArray *order, const GPtrArray *fields)
{
	const Grouping *rows = canvas_group(canvas, list, order);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	for (unsigned int i = 0; i < rows->groups->len; i++)
		if (cell_real(metric_value(order->pdata[0],
					   &((struct group *)rows->groups->pdata[i])->sums)) > 0)
			g_ptr_array_add(chosen, rows->groups->pdata[i]);
	canvas_add_rows(canvas_sheet(canvas, name, title, list, fields), chosen, fields,
			canvas_limit(canvas, USUAL_ROWS));
}

static void add_objects(struct canvas *canvas)
{
	const GPtrArray *list = canvas->query->keys;
	GPtrArray *fields = canvas_fields(canvas, "waste,frag,live_bytes,pinned_bytes");
	GPtrArray *order = canvas_order(canvas, metric_find("waste"));

	canvas_add_rows(canvas_sheet(canvas, "rows", NULL, list, fields),
			canvas_group(canvas, list, order)->groups, fields,
			canvas_limit(canvas, USUAL_ROWS));

	fields = canvas_metrics(canvas, "waste,frag,allocs");
	g_ptr_array_insert(fields, 0, (void *)&mean_request);
	add_ranking(canvas, "rounding",
		    "Rounding: the SIZE class, and the mean REQUEST that lands in it",
		    canvas_keys(canvas, G_MAXUINT, "callsite,size"),
		    canvas_metrics(canvas, "waste"), fields);

	fields = canvas_metrics(canvas, "pinned_bytes,live_bytes,live");
	g_ptr_array_add(fields, (void *)&density);
	order = canvas_metrics(canvas, "");
	g_ptr_array_add(order, (void *)&slack);
	add_ranking(canvas, "pinning", "Slabs: who keeps many pages alive with few objects",
		    canvas_keys(canvas, G_MAXUINT, "callsite,cache"), order, fields);
}

struct cache {
	const char *host;
	const struct note *at[N_PHASES];
};

static uint64_t unused_bytes(const struct cache *cache)
{
	const struct note *last =
		cache->at[PHASE_END] ? cache->at[PHASE_END] : cache->at[PHASE_START];

	return last->slab_cache.total_bytes -
	       MIN(last->slab_cache.total_bytes, last->slab_cache.used_bytes);
}

static int compare_caches(const void *left, const void *right)
{
	return cell_compare(NUMBER_CELL(unused_bytes(right)), NUMBER_CELL(unused_bytes(left)));
}

static void collect_caches(const struct catalog *catalog, GArray *caches)
{
	g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned int i = 0; i < catalog->snapshots->len; i++) {
		const struct note *note = catalog->snapshots->pdata[i];
		size_t place;

		if (note->type != NOTE_SLAB_CACHE)
			continue;
		place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, note->slab_cache.name));
		if (!place) {
			place = g_array_append_vals(
					caches,
					&(struct cache){ catalog->recording->recording.host }, 1)
					->len;
			g_hash_table_insert(places, (char *)note->slab_cache.name, KEY(place));
		}
		g_array_index(caches, struct cache, place - 1).at[note->slab_cache.phase] = note;
	}
}

static bool names_hosts(const struct canvas *canvas)
{
	return canvas->analyses->len > 1 || canvas->options->audience != FOR_PEOPLE;
}

static void add_caches(const struct canvas *canvas)
{
	struct sheet *sheet =
		document_add_sheet(canvas->document, "slabs",
				   "Slabs: the caches with the most unused room, host-wide");
	g_autoptr(GArray) caches = g_array_new(FALSE, FALSE, sizeof(struct cache));
	unsigned int limit = canvas_limit(canvas, USUAL_ROWS);

	for (unsigned int i = 0; i < canvas->analyses->len; i++)
		collect_caches(((const struct analysis *)canvas->analyses->pdata[i])->catalog,
			       caches);
	g_array_sort(caches, compare_caches);
	if (names_hosts(canvas))
		sheet_add_column(sheet, "host", NULL, UNIT_TEXT);
	sheet_add_column(sheet, "cache", NULL, UNIT_TEXT);
	sheet_add_column(sheet, "used_start", "USED, START", UNIT_BYTES);
	sheet_add_column(sheet, "total_start", "OF", UNIT_BYTES);
	sheet_add_column(sheet, "used_end", "USED, END", UNIT_BYTES);
	sheet_add_column(sheet, "total_end", "OF", UNIT_BYTES);
	sheet_add_column(sheet, "aliases", "MERGED WITH", UNIT_TEXT)->optional = true;
	for (unsigned int i = 0; i < (limit ? MIN(limit, caches->len) : caches->len); i++) {
		const struct cache *cache = &g_array_index(caches, struct cache, i);
		const struct note *any =
			cache->at[PHASE_END] ? cache->at[PHASE_END] : cache->at[PHASE_START];
		struct row *row = sheet_add_row(sheet);

		if (names_hosts(canvas))
			row_add(row, text_cell(cache->host));
		row_add(row, text_cell(any->slab_cache.name));
		for (size_t phase = 0; phase < N_PHASES; phase++) {
			row_add(row, cache->at[phase] ?
					     NUMBER_CELL(cache->at[phase]->slab_cache.used_bytes) :
					     NULL_CELL);
			row_add(row, cache->at[phase] ?
					     NUMBER_CELL(cache->at[phase]->slab_cache.total_bytes) :
					     NULL_CELL);
		}
		row_add(row, text_cell(any->slab_cache.aliases));
	}
	if (!caches->len)
		document_hint(
			canvas->document,
			"This capture has no snapshots of /proc/slabinfo: kmem record takes them, as root.");
}

static void add_free_pages(const struct canvas *canvas, struct sheet *sheet,
			   const struct catalog *catalog)
{
	const struct note *at[N_PHASES] = { NULL };
	uint64_t n_orders = 0;

	for (unsigned int i = 0; i < catalog->snapshots->len; i++) {
		const struct note *note = catalog->snapshots->pdata[i];

		if (note->type == NOTE_FREE_PAGES) {
			at[note->free_pages.phase] = note;
			n_orders = MIN(note->free_pages.n_orders, 32);
		}
	}
	for (uint64_t order = 0; order < n_orders; order++) {
		struct row *row = sheet_add_row(sheet);

		if (names_hosts(canvas))
			row_add(row, text_cell(catalog->recording->recording.host));
		row_add(row, NUMBER_CELL(order));
		row_add(row, NUMBER_CELL(catalog->recording->recording.page_size << order));
		for (size_t phase = 0; phase < N_PHASES; phase++)
			row_add(row, at[phase] && order < at[phase]->free_pages.n_orders ?
					     NUMBER_CELL(at[phase]->free_pages.blocks[order]) :
					     NULL_CELL);
	}
}

static void add_pages(struct canvas *canvas)
{
	struct sheet *sheet = document_add_sheet(canvas->document, "free_pages",
						 "Pages: free blocks by order, host-wide");
	bool traced = false;

	if (names_hosts(canvas))
		sheet_add_column(sheet, "host", NULL, UNIT_TEXT);
	sheet_add_column(sheet, "order", NULL, UNIT_ID);
	sheet_add_column(sheet, "block_bytes", "BLOCK", UNIT_BYTES);
	sheet_add_column(sheet, "start", "FREE, START", UNIT_COUNT);
	sheet_add_column(sheet, "end", "FREE, END", UNIT_COUNT);
	for (unsigned int i = 0; i < canvas->analyses->len; i++) {
		const struct catalog *catalog =
			((const struct analysis *)canvas->analyses->pdata[i])->catalog;

		add_free_pages(canvas, sheet, catalog);
		traced |= catalog_domain(catalog, "page") != NULL;
	}
	canvas->request.domain = "page";
	canvas->request.pinned = false;
	add_ranking(canvas, "fallbacks", "Pages: who took blocks from another migrate type",
		    canvas_keys(canvas, G_MAXUINT, "callsite,order,migratetype,fallback_type"),
		    canvas_metrics(canvas, "events"), canvas_metrics(canvas, "events"));
	add_ranking(canvas, "failures", "Pages: whose allocations failed",
		    canvas_keys(canvas, G_MAXUINT, "callsite,order"),
		    canvas_metrics(canvas, "failed"), canvas_metrics(canvas, "failed"));
	if (!traced)
		document_hint(
			canvas->document,
			"For who causes fallbacks and whose pages fail, record with -e page.");
}

static void draw(struct canvas *canvas)
{
	canvas->request.pinned = true;
	add_objects(canvas);
	add_caches(canvas);
	add_pages(canvas);
}

const struct view view_frag = { "frag", "container", "cache,size,order", false, draw };
