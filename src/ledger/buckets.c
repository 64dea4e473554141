/* SPDX-License-Identifier: MIT */
#include "ledger/buckets.h"

#include "model/kinds.h"

/* Measured: a bucket, its gauges, the groups that it falls into, and its row of the report. */
#define BYTES_PER_BUCKET 2048
/* A key's text stands in a gauge's name, in a group, and in the output. */
#define COPIES_OF_TEXT 4

#define ATTRIBUTION_WORDS (sizeof(struct attribution) / sizeof(uint64_t))

static uint64_t word_of(const struct attribution *attribution, size_t i)
{
	uint64_t word;

	memcpy(&word, (const char *)attribution + i * sizeof(word), sizeof(word));
	return word;
}

static guint attribution_hash(const void *attribution)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < ATTRIBUTION_WORDS; i++)
		hash = (hash << 7 | hash >> 57) + word_of(attribution, i);
	return (guint)(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean attribution_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct attribution)) == 0;
}

static void bucket_free(void *data)
{
	g_free(((struct bucket *)data)->row.series);
	g_free(data);
}

static void gauge_free(void *data)
{
	g_free(((struct gauge *)data)->name);
	g_free(data);
}

static void mark_keys(const GPtrArray *list, struct attribution *mask)
{
	for (unsigned int i = 0; i < list->len; i++)
		key_mark(list->pdata[i], mask);
}

void buckets_init(struct buckets *buckets, const Plan *plan, const struct key_formatter *formatter)
{
	const Query *query = &plan->query;
	struct attribution *mask = &buckets->mask;

	memset(buckets, 0, sizeof(*buckets));
	buckets->by_index = g_ptr_array_new();
	buckets->by_attribution =
		g_hash_table_new_full(attribution_hash, attribution_equal, NULL, bucket_free);
	buckets->gauges = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, gauge_free);
	buckets->holes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	buckets->query = query;
	buckets->formatter = formatter;
	g_ptr_array_add(buckets->by_index, NULL);

	memset(&mask->domain, 0xff, sizeof(mask->domain));
	memset(&mask->type, 0xff, sizeof(mask->type));
	mask->site = UINT64_MAX;
	mask->charge = UINT8_MAX;
	mask->thinning = UINT8_MAX;
	mask->accountable = true;
	mask->movable = true;
	mask->in_interrupt = plan->wants_growth;
	mask->interrupt = true;
	mask->overflow = true;
	mask->excluded = true;
	if (plan->wants_growth)
		memset(&mask->payer, 0xff, sizeof(mask->payer));
	mark_keys(query->keys, mask);
	mark_keys(plan->details, mask);
	for (unsigned int i = 0; i < query->filters->len; i++)
		filter_mark(query_filter(query, i), mask);
}

void buckets_clear(struct buckets *buckets)
{
	g_ptr_array_unref(buckets->by_index);
	g_hash_table_unref(buckets->by_attribution);
	g_hash_table_unref(buckets->gauges);
	g_array_unref(buckets->holes);
}

static struct gauge *share_gauge(struct buckets *buckets, const char *name)
{
	struct gauge *gauge = g_hash_table_lookup(buckets->gauges, name);

	if (!gauge) {
		gauge = g_new0(struct gauge, 1);
		gauge->name = g_strdup(name);
		g_hash_table_insert(buckets->gauges, gauge->name, gauge);
	}
	gauge->users++;
	return gauge;
}

/* Buckets that will fall into one row get one gauge, which is named after that row. */
static void attach_gauges(struct buckets *buckets, struct bucket *bucket)
{
	const GPtrArray *list = buckets->query->keys;
	const unsigned int n_keys[N_GAUGES] = { 0, MIN(1, list->len), list->len };
	g_autoptr(GString) name = g_string_new("0");
	unsigned int named = 0;

	for (size_t level = 0; level < N_GAUGES; level++) {
		for (; named < n_keys[level]; named++) {
			const struct key *key = list->pdata[named];
			size_t start = name->len;

			cell_append(name,
				    key_value(key, buckets->formatter, &bucket->row.attribution));
			g_string_append_printf(name, "/%zu;", name->len - start);
		}
		name->str[0] = (char)('0' + level);
		bucket->row.gauges[level] = share_gauge(buckets, name->str);
	}
	buckets->bytes += COPIES_OF_TEXT * name->len;
}

static size_t stack_text_bytes(const struct catalog *catalog, uint32_t id)
{
	const struct note *stack = catalog_stack(catalog, id);
	size_t bytes = 0;

	for (size_t i = 0; stack && i < stack->stack.depth; i++) {
		const struct note *symbol = catalog_symbol(catalog, stack->stack.frames[i]);

		bytes += symbol ? strlen(symbol->symbol.name) + 1 : sizeof("0xffffffffffffffff");
	}
	return bytes;
}

static struct bucket *open_bucket(struct buckets *buckets, const struct attribution *attribution)
{
	const struct catalog *catalog = buckets->formatter->catalog;
	const struct domain *domain = catalog_domain(catalog, buckets->query->domain);
	struct bucket *bucket = g_new0(struct bucket, 1);
	GArray *holes = buckets->holes;

	memcpy(&bucket->row.attribution, attribution, sizeof(*attribution));
	buckets->bytes +=
		BYTES_PER_BUCKET + COPIES_OF_TEXT * stack_text_bytes(catalog, attribution->stack);
	bucket->selected = !attribution->excluded &&
			   query_accepts(buckets->query, buckets->formatter, attribution);
	for (size_t level = 0; level < N_GAUGES; level++)
		bucket->row.gauges[level] = &buckets->unwatched;
	bucket->weight = thinning_weight(attribution->thinning);
	bucket->row.in_all = kinds_counts_in_all(catalog, attribution);
	bucket->watched =
		bucket->selected && domain && domain->paired && row_is_in(&bucket->row, domain);
	if (bucket->watched)
		attach_gauges(buckets, bucket);

	if (holes->len) {
		bucket->index = g_array_index(holes, uint32_t, holes->len - 1);
		g_array_set_size(holes, holes->len - 1);
		buckets->by_index->pdata[bucket->index] = bucket;
	} else {
		bucket->index = buckets->by_index->len;
		g_ptr_array_add(buckets->by_index, bucket);
	}
	g_hash_table_insert(buckets->by_attribution, &bucket->row.attribution, bucket);
	return bucket;
}

struct bucket *buckets_get(struct buckets *buckets, const struct attribution *attribution)
{
	union {
		struct attribution attribution;
		uint64_t words[ATTRIBUTION_WORDS];
	} masked;
	struct bucket *bucket;

	for (size_t i = 0; i < ATTRIBUTION_WORDS; i++)
		masked.words[i] = word_of(attribution, i) & word_of(&buckets->mask, i);
	bucket = g_hash_table_lookup(buckets->by_attribution, &masked.attribution);
	return bucket ? bucket : open_bucket(buckets, &masked.attribution);
}

const struct gauge *buckets_total(const struct buckets *buckets)
{
	return g_hash_table_lookup(buckets->gauges, "0");
}

void buckets_close(struct buckets *buckets, struct bucket *bucket)
{
	for (size_t level = 0; bucket->watched && level < N_GAUGES; level++) {
		struct gauge *gauge = bucket->row.gauges[level];

		if (!--gauge->users)
			g_hash_table_remove(buckets->gauges, gauge->name);
	}
	buckets->by_index->pdata[bucket->index] = NULL;
	g_array_append_val(buckets->holes, bucket->index);
	g_hash_table_remove(buckets->by_attribution, &bucket->row.attribution);
}

static void tick(struct bucket *bucket, unsigned int length)
{
	struct row *row = &bucket->row;
	const struct counters *now = &row->counters;

	row->recent_allocs = now->allocs - MIN(bucket->allocs_at_tick, now->allocs);
	row->recent_bytes = now->bytes_alloc - MIN(bucket->bytes_at_tick, now->bytes_alloc);
	bucket->allocs_at_tick = now->allocs;
	bucket->bytes_at_tick = now->bytes_alloc;
	if (!row->series && now->live_bytes)
		row->series = g_new0(uint64_t, SERIES_LENGTH);
	if (!row->series)
		return;
	if (length == SERIES_LENGTH)
		memmove(row->series, row->series + 1, --length * sizeof(uint64_t));
	row->series[length] = now->live_bytes;
}

void buckets_tick(struct buckets *buckets)
{
	for (unsigned int i = 0; i < buckets->by_index->len; i++)
		if (buckets->by_index->pdata[i])
			tick(buckets->by_index->pdata[i], buckets->ticks);
	buckets->ticks = MIN(buckets->ticks + 1, SERIES_LENGTH);
}
