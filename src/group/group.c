/* SPDX-License-Identifier: MIT */
#include "group/group.h"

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

static void group_free(void *data)
{
	struct group *group = data;

	g_clear_pointer(&group->children, g_ptr_array_unref);
	g_clear_pointer(&group->members, g_ptr_array_unref);
	g_free(group->sums.series);
	g_free(group->sums.own);
	g_free(group);
}

static size_t group_size(const Grouping *grouping)
{
	return sizeof(struct group) + grouping->keys->len * sizeof(struct cell);
}

struct group *grouping_find(const Grouping *grouping, const struct cell *values)
{
	struct group *wanted = g_alloca(group_size(grouping));

	wanted->n_values = grouping->keys->len;
	memcpy(wanted->values, values, wanted->n_values * sizeof(*values));
	return g_hash_table_lookup(grouping->by_values, wanted);
}

static struct group *add_group(Grouping *grouping, const struct own_sums *own,
			       const struct cell *values)
{
	struct group *group = g_malloc0(group_size(grouping));

	group->grouping = grouping;
	group->rank = grouping->groups->len;
	group->sums.known = KNOWN_ALL;
	group->sums.own = own ? g_malloc0(own->size) : NULL;
	group->n_values = grouping->keys->len;
	memcpy(group->values, values, group->n_values * sizeof(*values));
	g_hash_table_add(grouping->by_values, group);
	g_ptr_array_add(grouping->groups, group);
	return group;
}

/* Without a request to @add it for, a group that is missing is NULL. */
static struct group *find_group(Grouping *grouping, const struct row_set *set,
				const struct attribution *attribution,
				const struct grouping_request *add)
{
	struct cell *values = g_newa(struct cell, grouping->keys->len + 1);
	struct group *group;

	for (unsigned int i = 0; i < grouping->keys->len; i++) {
		if (grouping->within && i < grouping->within->n_values) {
			values[i] = grouping->within->values[i];
			continue;
		}
		values[i] =
			query_value(grouping->query, grouping->keys->pdata[i], set, attribution);
		if (values[i].type == CELL_TEXT)
			values[i].text =
				g_string_chunk_insert_const(grouping->strings, values[i].text);
	}
	group = grouping_find(grouping, values);
	return group || !add ? group : add_group(grouping, add->own, values);
}

struct group *grouping_find_attribution(const Grouping *grouping, const struct row_set *set,
					const struct attribution *attribution)
{
	return find_group((Grouping *)grouping, set, attribution, NULL);
}

/* The rows among which those of @set are, for @grouping to choose from. */
static const GPtrArray *candidates(const Grouping *grouping, const struct row_set *set)
{
	return grouping->within ? group_members(grouping->within) : set->rows;
}

static void find_members(Grouping *grouping, const struct row_set *set)
{
	const GPtrArray *rows = candidates(grouping, set);

	for (unsigned int i = 0; i < rows->len; i++) {
		struct row *row = rows->pdata[i];
		struct group *group =
			row->set == set ? find_group(grouping, set, &row->attribution, NULL) : NULL;

		if (group && !group->members)
			group->members = g_ptr_array_new();
		if (group)
			g_ptr_array_add(group->members, row);
	}
}

const GPtrArray *group_members(const struct group *group)
{
	static const GPtrArray none;
	Grouping *grouping = group->grouping;

	for (unsigned int i = 0; !grouping->knows_members && i < grouping->sets->len; i++)
		find_members(grouping, grouping->sets->pdata[i]);
	grouping->knows_members = true;
	return group->members ? group->members : &none;
}

/* The level of the gauges that watch exactly the groups by @list, or N_GAUGES. */
static enum gauge_level gauge_level_for(const Query *query, const GPtrArray *list)
{
	for (unsigned int i = 0; i < list->len; i++)
		if (i >= query->keys->len || list->pdata[i] != query->keys->pdata[i])
			return N_GAUGES;
	if (list->len <= 1)
		return list->len ? GAUGE_FIRST_KEY : GAUGE_TOTAL;
	return list->len == query->keys->len ? GAUGE_ALL_KEYS : N_GAUGES;
}

static void add_row(struct group *group, const struct row *row, enum gauge_level level)
{
	const struct row_set *set = row->set;
	struct sums *sums = &group->sums;

	if (!group->first) {
		group->first = group->largest = row;
		group->set = set;
	}
	if (row->counters.held_bytes > group->largest->counters.held_bytes)
		group->largest = row;
	group->merged |= set != group->set;
	group->alive |= !row->exited;
	counters_add(&sums->counters, &row->counters);
	/* A row adds nothing to the figures of the other source, and casts no doubt on them. */
	sums->known &= row->known | ~known_sources(row->known);
	if (!(row->known & KNOWN_ALLOCS))
		return;
	if (level == N_GAUGES || row->gauges[level] != group->first->gauges[level])
		sums->known &= ~KNOWN_PEAK;
	if (sums->known & KNOWN_PEAK)
		sums->peak_bytes = row->gauges[level]->peak;
	/* Addresses mean nothing from one recording to another. */
	if (set != group->set)
		sums->known &= ~KNOWN_PAGES;
	sums->series_length = set->series_length;
	if (row->series && !sums->series)
		sums->series = g_new0(uint64_t, SERIES_LENGTH);
	for (unsigned int i = 0; row->series && i < set->series_length; i++)
		sums->series[i] += row->series[i];
}

/* A visit to the live objects of one set. */
struct object_walk {
	const struct grouping_request *request;
	struct group **group_of; /* by row; NULL for those that are left out */
	uint64_t page_size;
	uint64_t *last_page; /* by the rank of the group; pages count from 1, so that 0 is none */
};

/* In order of address, a group meets each of its pages in one stretch. */
static void count_pinned(const struct live_object *object, void *data)
{
	const struct object_walk *walk = data;
	struct group *group = walk->group_of[object->row];
	uint64_t size = walk->page_size;
	uint64_t first = object->address / size + 1;
	uint64_t last = first + (object->address % size + MAX(object->bytes, 1) - 1) / size;

	if (!group || last <= walk->last_page[group->rank])
		return;
	group->sums.pinned_bytes += (last - MAX(first - 1, walk->last_page[group->rank])) * size;
	walk->last_page[group->rank] = last;
}

static void add_to_own_sums(const struct live_object *object, void *data)
{
	const struct object_walk *walk = data;
	const struct group *group = walk->group_of[object->row];

	if (group)
		walk->request->own->add_object(group->sums.own, object, walk->request->data);
}

static void add_objects(const Grouping *grouping, const struct grouping_request *request,
			const struct row_set *set, struct group **group_of)
{
	g_autofree uint64_t *last_page = g_new0(uint64_t, grouping->groups->len);
	struct object_walk walk = { request, group_of, set->catalog->recording->recording.page_size,
				    last_page };

	if (request->pinned)
		set->visit_objects(set->producer, true, count_pinned, &walk);
	if (request->own && request->own->add_object)
		set->visit_objects(set->producer, false, add_to_own_sums, &walk);
}

static unsigned int known_of_set(const struct grouping_request *request, const struct row_set *set)
{
	const struct domain *domain = catalog_domain(set->catalog, request->domain);

	return set->known[domain ? domain->id : NO_DOMAIN_ID];
}

static bool tells_caches_apart(const struct grouping_request *request)
{
	for (unsigned int i = 0; i < request->query->filters->len; i++)
		if (query_filter(request->query, i)->key == &keys[BY_CACHE])
			return true;
	return g_ptr_array_find((GPtrArray *)request->keys, &keys[BY_CACHE], NULL);
}

static bool takes(const struct grouping_request *request, const struct domain *domain,
		  const struct row *row)
{
	enum part_id part = row->attribution.part;

	if (part ? part != request->part && !(request->with_history && part == PART_HISTORY) :
		   !row_is_in(row, domain))
		return false;
	return !request->accept || request->accept(row, request->data);
}

static void add_set(Grouping *grouping, const struct grouping_request *request,
		    const struct row_set *set)
{
	const struct domain *domain = catalog_domain(set->catalog, request->domain);
	const GPtrArray *rows = candidates(grouping, set);
	g_autofree struct group **group_of = g_new0(struct group *, rows->len);
	enum gauge_level level =
		request->accept ? N_GAUGES : gauge_level_for(request->query, request->keys);
	unsigned int sources = known_sources(known_of_set(request, set));
	bool by_cache = tells_caches_apart(request);

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct row *row = rows->pdata[i];
		struct group *group;

		if (row->set != set || !takes(request, domain, row))
			continue;
		group_of[i] = group = find_group(grouping, set, &row->attribution, request);
		group->sources |= sources;
		add_row(group, row, level);
		if (by_cache && !(group->sums.known & KNOWN_CHANGE_BY_CACHE))
			group->sums.known &= ~KNOWN_CHANGE;
		if (request->own && request->own->add_row)
			request->own->add_row(group->sums.own, row, request->data);
	}
	if (domain && set->visit_objects && !request->within)
		add_objects(grouping, request, set, group_of);
}

static bool any_key_parts_sources(const GPtrArray *list)
{
	for (unsigned int i = 0; i < list->len; i++)
		if (((const struct key *)list->pdata[i])->scope != OF_SNAPSHOTS_TOO)
			return true;
	return false;
}

Grouping *grouping_new(struct grouping_request wanted)
{
	const struct grouping_request *request = &wanted;
	Grouping *grouping = g_new0(Grouping, 1);
	unsigned int known = request->pinned ? KNOWN_ALL : KNOWN_ALL & ~KNOWN_PAGES;
	unsigned int sources = 0;

	grouping->query = request->query;
	grouping->sets = request->sets;
	grouping->within = request->within;
	grouping->keys = g_ptr_array_copy((GPtrArray *)request->keys, NULL, NULL);
	grouping->groups = g_ptr_array_new_with_free_func(group_free);
	grouping->by_values = g_hash_table_new(group_hash, group_equal);
	grouping->strings =
		request->within ? request->within->grouping->strings : g_string_chunk_new(4096);
	/* The total stands for every capture, also for one that has no row in it. */
	if (!request->keys->len)
		add_group(grouping, request->own, &NULL_CELL)->sources = KNOWN_ALL;
	for (unsigned int i = 0; i < request->sets->len; i++) {
		const struct row_set *set = request->sets->pdata[i];
		unsigned int of_set = known_of_set(request, set);

		if (request->only && set != request->only)
			continue;
		sources |= known_sources(of_set);
		known &= of_set | ~known_sources(of_set);
		add_set(grouping, request, set);
	}
	/* With neither, it is a recording in which nothing happened. */
	known &= sources ? sources : KNOWN_OF_TRACE;
	/* So that groups compare, none tells more than the poorest of the recordings can. */
	for (unsigned int i = 0; i < grouping->groups->len; i++) {
		struct group *group = grouping->groups->pdata[i];

		group->sums.known &=
			known & (group->first ? group->sources : KNOWN_ALL & ~KNOWN_PEAK);
		/* Such a key parts the two sources, and neither knows the other's figures. */
		if (sources == KNOWN_ALL && any_key_parts_sources(request->keys))
			group->sums.known &= known_sources(group->first->known);
	}
	if (request->ranking)
		grouping_sort(grouping, request->ranking);
	return grouping;
}

void grouping_free(Grouping *grouping)
{
	if (!grouping)
		return;
	g_hash_table_unref(grouping->by_values);
	g_ptr_array_unref(grouping->groups);
	g_ptr_array_unref(grouping->keys);
	if (!grouping->within)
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
	for (size_t i = 0; i < PART_FIGURES; i++)
		if (a->sums.counters.figures[i] != b->sums.counters.figures[i])
			return a->sums.counters.figures[i] < b->sums.counters.figures[i] ? 1 : -1;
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

const struct group *groups_highest(const GPtrArray *groups, group_measure *measure,
				   const void *data)
{
	const struct group *found = NULL;
	double most = 0;

	for (unsigned int i = 0; i < groups->len; i++) {
		double value = measure(groups->pdata[i], data);

		found = value > most ? groups->pdata[i] : found;
		most = MAX(most, value);
	}
	return found;
}
