/* SPDX-License-Identifier: MIT */
#include "views/group.h"

#include "ledger/quirks.h"

/* A site counts as freeing out of sight once its unseen frees are this fraction of what looks live.
 */
#define UNSEEN_SHARE 20

static guint group_hash(const void *data)
{
	const struct group *group = data;
	guint hash = 0;

	for (unsigned int i = 0; i < group->n_values; i++) {
		const struct cell *cell = &group->values[i];

		hash = hash * 31 + (cell->type == CELL_TEXT ? g_str_hash(cell->text) :
							      g_int64_hash(&cell->number));
	}
	return hash;
}

static int compare_values(const struct group *a, const struct group *b)
{
	int result = 0;

	for (unsigned int i = 0; !result && i < a->n_values; i++)
		result = cell_compare(a->values[i], b->values[i]);
	return result;
}

static gboolean group_equal(const void *left, const void *right)
{
	return compare_values(left, right) == 0;
}

static struct group *group_new(unsigned int n_values)
{
	struct group *group = g_malloc0(sizeof(*group) + n_values * sizeof(struct cell));

	group->n_values = n_values;
	return group;
}

static void group_free(void *data)
{
	struct group *group = data;

	g_clear_pointer(&group->children, g_ptr_array_unref);
	g_free(group->sums.series);
	g_free(group);
}

struct group *grouping_find(const Grouping *grouping, const struct cell *values)
{
	g_autofree struct group *wanted = group_new(grouping->keys->len);

	for (unsigned int i = 0; i < wanted->n_values; i++)
		wanted->values[i] = values[i];
	return g_hash_table_lookup(grouping->by_values, wanted);
}

static struct group *name_group(const Grouping *grouping, const struct analysis *analysis,
				const struct attribution *attribution)
{
	struct group *group = group_new(grouping->keys->len);

	for (unsigned int i = 0; i < group->n_values; i++) {
		const struct key *key = grouping->keys->pdata[i];
		struct cell *value = &group->values[i];

		*value = key->value(key, &analysis->formatter, attribution);
		if (value->type == CELL_TEXT)
			value->text = g_string_chunk_insert_const(grouping->strings, value->text);
	}
	return group;
}

struct group *grouping_find_attribution(const Grouping *grouping, const struct analysis *analysis,
					const struct attribution *attribution)
{
	g_autofree struct group *wanted = name_group(grouping, analysis, attribution);

	return g_hash_table_lookup(grouping->by_values, wanted);
}

static struct group *group_for(Grouping *grouping, const struct analysis *analysis,
			       const struct attribution *attribution)
{
	g_autofree struct group *wanted = name_group(grouping, analysis, attribution);
	struct group *group = g_hash_table_lookup(grouping->by_values, wanted);

	if (group)
		return group;
	g_hash_table_add(grouping->by_values, wanted);
	g_ptr_array_add(grouping->groups, wanted);
	return g_steal_pointer(&wanted);
}

/* The gauge that watches exactly the rows of @keys, or N_GAUGES. */
static enum gauge_level gauge_level_for(const Query *query, const GPtrArray *list)
{
	for (unsigned int i = 0; i < list->len; i++)
		if (i >= query->keys->len || list->pdata[i] != query->keys->pdata[i])
			return N_GAUGES;
	if (list->len <= 1)
		return list->len ? GAUGE_FIRST_KEY : GAUGE_TOTAL;
	return list->len == query->keys->len ? GAUGE_ALL_KEYS : N_GAUGES;
}

/* The set of call sites whose live objects may in truth be freed. */
static GHashTable *find_doubtful_sites(const struct analysis *analysis, const struct domain *domain)
{
	bool hooked = analysis->catalog->recording->recording.flags & RECORDING_FREES_HOOKED;
	g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	const GPtrArray *buckets = analysis->buckets.by_index;
	GHashTable *doubtful = g_hash_table_new(NULL, NULL);
	struct counters *site;
	GHashTableIter iter;
	void *address;

	for (unsigned int i = 0; i < buckets->len; i++) {
		const struct bucket *bucket = buckets->pdata[i];

		if (!bucket || bucket->attribution.type->domain != domain)
			continue;
		site = g_hash_table_lookup(sites, KEY(bucket->attribution.site));
		if (!site)
			g_hash_table_insert(sites, KEY(bucket->attribution.site),
					    site = g_new0(struct counters, 1));
		counters_add(site, &bucket->counters);
	}
	g_hash_table_iter_init(&iter, sites);
	while (g_hash_table_iter_next(&iter, &address, (void **)&site)) {
		const struct note *symbol =
			catalog_symbol(analysis->catalog, GPOINTER_TO_SIZE(address));

		if ((!analysis->ledger->evicted &&
		     site->unseen_frees * UNSEEN_SHARE > counters_live(site)) ||
		    (!hooked && symbol && domain_has(domain, DOMAIN_HOOKED_FREES) &&
		     quirks_frees_out_of_sight(symbol->symbol.name)))
			g_hash_table_add(doubtful, address);
	}
	return doubtful;
}

static void add_bucket(struct group *group, const struct analysis *analysis,
		       const struct bucket *bucket, enum gauge_level level)
{
	const struct cgroup *cgroup = bucket->attribution.cgroup;
	struct sums *sums = &group->sums;

	if (!group->sample) {
		group->sample = bucket;
		group->analysis = analysis;
		if (level < N_GAUGES)
			sums->peak_bytes = NUMBER_CELL(bucket->gauges[level]->peak);
	}
	if (level < N_GAUGES && bucket->gauges[level] != group->sample->gauges[level])
		sums->peak_bytes = NULL_CELL;
	group->spans_captures |= analysis != group->analysis;
	group->alive |= !analysis_saw_exit(analysis, cgroup);
	counters_add(&sums->counters, &bucket->counters);
	sums->recent_allocs += bucket->recent_allocs;
	sums->recent_bytes += bucket->recent_bytes;
	sums->series_length = analysis->ticks;
	if (bucket->series && !sums->series)
		sums->series = g_new0(uint64_t, SERIES_LENGTH);
	for (unsigned int i = 0; bucket->series && i < analysis->ticks; i++)
		sums->series[i] += bucket->series[i];
}

/* In order of address, a row meets each of its pages in one stretch. */
static void count_pinned(struct analysis *analysis, struct group *const *group_of)
{
	const struct objects *objects = &analysis->ledger->objects;
	uint64_t page_size = analysis->catalog->recording->recording.page_size;

	if (!analysis->objects_by_address)
		analysis->objects_by_address = objects_by_address(objects);
	for (unsigned int i = 0; i < analysis->objects_by_address->len; i++) {
		const struct object *object =
			&objects->pool[g_array_index(analysis->objects_by_address, uint32_t, i)];
		struct group *group = group_of[object->bucket];
		/* Pages count from 1, so that 0 is none. */
		uint64_t first = object->address / page_size + 1;
		uint64_t last = first + (object->address % page_size +
					 MAX((uint64_t)object->info.bytes, 1) - 1) /
						page_size;

		if (!group || last <= group->last_page)
			continue;
		group->sums.pinned_bytes.number +=
			(last - MAX(first - 1, group->last_page)) * page_size;
		group->last_page = last;
	}
}

static void count_aged(const struct analysis *analysis, struct group *const *group_of,
		       uint64_t min_age)
{
	const struct objects *objects = &analysis->ledger->objects;
	uint64_t end = analysis_end(analysis);

	for (uint32_t i = 1; i < objects->n_pool; i++) {
		const struct object *object = &objects->pool[i];
		struct group *group = group_of[object->bucket];

		if (group && end - MIN(end, object->time) >= min_age) {
			group->sums.aged++;
			group->sums.aged_bytes += object->info.bytes;
		}
	}
}

static bool has_activity(const struct counters *counters)
{
	return counters->allocs || counters->failed || counters->events;
}

static void add_analysis(Grouping *grouping, const struct grouping_request *request,
			 struct analysis *analysis, const struct domain *domain)
{
	const GPtrArray *buckets = analysis->buckets.by_index;
	g_autofree struct group **group_of = g_new0(struct group *, buckets->len);
	g_autoptr(GHashTable) doubtful = find_doubtful_sites(analysis, domain);
	bool watched =
		g_ascii_strcasecmp(domain->name, analysis->query->domain) == 0 && !request->accept;
	enum gauge_level level =
		watched ? gauge_level_for(analysis->query, request->keys) : N_GAUGES;

	for (unsigned int i = 0; i < buckets->len; i++) {
		const struct bucket *bucket = buckets->pdata[i];

		if (!bucket || !bucket->selected || bucket->attribution.type->domain != domain ||
		    !has_activity(&bucket->counters) ||
		    (request->accept && !request->accept(analysis, bucket, request->data)))
			continue;
		group_of[i] = group_for(grouping, analysis, &bucket->attribution);
		add_bucket(group_of[i], analysis, bucket, level);
		if (g_hash_table_contains(doubtful, KEY(bucket->attribution.site)))
			group_of[i]->sums.doubtful_bytes += bucket->counters.live_bytes;
	}
	if (request->pinned)
		count_pinned(analysis, group_of);
	if (request->ages)
		count_aged(analysis, group_of, request->min_age);
}

Grouping *grouping_new(const struct grouping_request *request)
{
	Grouping *grouping = g_new(Grouping, 1);
	bool pins = request->pinned;
	bool paired = true;

	grouping->keys = g_ptr_array_copy((GPtrArray *)request->keys, NULL, NULL);
	grouping->groups = g_ptr_array_new_with_free_func(group_free);
	grouping->by_values = g_hash_table_new(group_hash, group_equal);
	grouping->strings = g_string_chunk_new(4096);
	if (!request->keys->len)
		group_for(grouping, NULL, NULL);
	for (unsigned int i = 0; i < request->analyses->len; i++) {
		struct analysis *analysis = request->analyses->pdata[i];
		const struct domain *domain = catalog_domain(analysis->catalog, request->domain);

		if (!domain)
			continue;
		paired &= catalog_is_paired(analysis->catalog, domain);
		pins &= domain_has(domain, DOMAIN_RANGES);
		add_analysis(grouping, request, analysis, domain);
	}
	for (unsigned int i = 0; i < grouping->groups->len; i++) {
		struct group *group = grouping->groups->pdata[i];

		group->sums.paired = paired;
		group->sums.tick_seconds = request->tick_seconds;
		group->sums.pinned_bytes.type =
			pins && !group->spans_captures ? CELL_NUMBER : CELL_NULL;
	}
	return grouping;
}

void grouping_free(Grouping *grouping)
{
	if (!grouping)
		return;
	g_hash_table_unref(grouping->by_values);
	g_ptr_array_unref(grouping->groups);
	g_ptr_array_unref(grouping->keys);
	g_string_chunk_free(grouping->strings);
	g_free(grouping);
}

static int compare_groups(const void *left, const void *right, void *data)
{
	const struct group *a = *(const struct group *const *)left;
	const struct group *b = *(const struct group *const *)right;
	const GPtrArray *ranking = data;

	for (unsigned int i = 0; i < ranking->len; i++) {
		int result = cell_compare(metric_value(ranking->pdata[i], &b->sums),
					  metric_value(ranking->pdata[i], &a->sums));

		if (result)
			return result;
	}
	return compare_values(a, b);
}

void grouping_sort(Grouping *grouping, const GPtrArray *ranking)
{
	g_ptr_array_sort_with_data(grouping->groups, compare_groups, (void *)ranking);
	for (unsigned int i = 0; i < grouping->groups->len; i++)
		((struct group *)grouping->groups->pdata[i])->rank = i;
}

void grouping_nest(Grouping *grouping, const Grouping *finer)
{
	for (unsigned int i = 0; i < finer->groups->len; i++) {
		struct group *child = finer->groups->pdata[i];
		struct group *parent = grouping_find(grouping, child->values);

		if (!parent)
			continue;
		if (!parent->children)
			parent->children = g_ptr_array_new();
		g_ptr_array_add(parent->children, child);
	}
}
