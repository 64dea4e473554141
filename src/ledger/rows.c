/* SPDX-License-Identifier: MIT */
/* Hands an analysis's buckets over as rows. */
#include "ledger/analysis.h"
#include "ledger/growth.h"
#include "ledger/oom_kills.h"
#include "ledger/quirks.h"

/* A call site is in doubt once it has more than one unseen free for this many live objects. */
#define UNSEEN_SHARE 20
#define NO_ROW G_MAXUINT

/* What all buckets of one call site have, whatever the query selects. */
struct site {
	const struct domain *domain;
	uint64_t address;
	uint64_t unseen_frees, live;
};

static struct site *site_of(GHashTable *sites, const struct row *row)
{
	return pairs_get(sites, (&(struct site){ row->attribution.domain, row->attribution.site }));
}

/* Whether the objects that seem live in @row may in truth be freed. */
static bool is_doubtful(const struct analysis *analysis, const struct row *row,
			const struct site *site)
{
	const struct catalog *catalog = analysis->catalog;
	const struct note *symbol = catalog_symbol(catalog, row->attribution.site);

	/* An evicted object counts as an unseen free too, and says nothing about its call site. */
	if (!analysis->ledger.evicted && site->unseen_frees * UNSEEN_SHARE > site->live)
		return true;
	return symbol && domain_has(row->attribution.domain, DOMAIN_HOOKED_FREES) &&
	       !catalog_has(catalog, RECORDING_FREES_HOOKED) &&
	       quirks_frees_out_of_sight(symbol->symbol.name);
}

static void mark_doubtful_bytes(const struct analysis *analysis)
{
	g_autoptr(GList) buckets = g_hash_table_get_values(analysis->buckets.by_attribution);
	g_autoptr(GHashTable) sites = pairs_new(g_free);

	for (const GList *item = buckets; item; item = item->next) {
		const struct row *row = &((const struct bucket *)item->data)->row;

		site_of(sites, row)->unseen_frees += row->counters.unseen_frees;
		site_of(sites, row)->live += row->counters.live;
	}
	for (const GList *item = buckets; item; item = item->next) {
		struct row *row = &((struct bucket *)item->data)->row;

		row->counters.doubtful_bytes =
			row->counters.live_bytes &&
					is_doubtful(analysis, row, site_of(sites, row)) ?
				row->counters.live_bytes :
				0;
	}
}

static unsigned int known_of_domain(const struct catalog *catalog, const struct domain *domain)
{
	if (!domain || !domain->paired)
		return KNOWN_ALLOCS;
	/* A sample that is live for a moment would make a peak, and its neighbours are unknown. */
	if (catalog_is_sampled(catalog))
		return KNOWN_OF_TRACE & ~(KNOWN_PEAK | KNOWN_PAGES);
	return domain_has(domain, DOMAIN_RANGES) ? KNOWN_OF_TRACE : KNOWN_OF_TRACE & ~KNOWN_PAGES;
}

/* Returns the row's index, or NO_ROW if the bucket makes none. */
static unsigned int add_row(struct analysis *analysis, struct bucket *bucket)
{
	struct row *row = &bucket->row;
	const struct cgroup *cgroup = row->attribution.cgroup;

	/* Samples that have outlasted a culling were allocated in another bucket. */
	if (!bucket->selected ||
	    !(row->counters.allocs || row->counters.failed || row->counters.events ||
	      row->counters.live || row->counters.frees))
		return NO_ROW;
	row->set = &analysis->set;
	row->known = known_of_domain(analysis->catalog, row->attribution.domain);
	if (bucket->unknown_charges)
		row->known &= ~KNOWN_CHARGES;
	if (!bucket->watched || analysis->plan->only_the_end)
		row->known &= ~KNOWN_PEAK;
	row->exited = cgroup && cgroup->gone && cgroup->gone <= analysis_span_end(analysis);
	g_ptr_array_add(analysis->set.rows, row);
	return analysis->set.rows->len - 1;
}

static void visit_objects(void *producer, bool by_address, object_visitor visit, void *data)
{
	struct analysis *analysis = producer;
	const struct objects *objects = &analysis->ledger.objects;
	uint64_t end = analysis->set.end;
	const GArray *sorted;

	if (by_address && !analysis->objects_by_address)
		analysis->objects_by_address = objects_by_address(objects);
	sorted = by_address ? analysis->objects_by_address : NULL;
	for (uint32_t i = 0; i < (sorted ? sorted->len : objects->n_pool); i++) {
		uint32_t index = sorted ? g_array_index(sorted, uint32_t, i) : i;
		const struct object *object = &objects->pool[index];
		unsigned int row = index ? analysis->row_of_bucket[object->bucket] : NO_ROW;
		const struct bucket *bucket = analysis->buckets.by_index->pdata[object->bucket];

		if (row != NO_ROW)
			visit(&(struct live_object){ row, object->address, bucket->weight,
						     bucket->weight * object->info.bytes,
						     end - MIN(end, object->time) },
			      data);
	}
}

static void describe_set(struct analysis *analysis)
{
	const struct ledger *ledger = &analysis->ledger;
	struct row_set *set = &analysis->set;

	set->start = analysis_start(analysis);
	set->end = analysis_end(analysis);
	set->recording_end = time_merge_time(analysis->merge);
	set->series_length = analysis->buckets.ticks;
	set->counts.late = time_merge_late(analysis->merge);
	set->counts.duplicates = ledger->duplicates;
	set->counts.evicted = ledger->evicted;
	memcpy(set->counts.older_frees, ledger->older_frees, sizeof(ledger->older_frees));
	set->counts.stands_for = 0;
	for (unsigned int i = 0; catalog_is_sampled(analysis->catalog) && i < ledger->buckets->len;
	     i++) {
		const struct bucket *bucket = ledger->buckets->pdata[i];

		set->counts.stands_for +=
			bucket ? bucket->row.counters.allocs + bucket->row.counters.frees : 0;
	}
	set->visit_objects = visit_objects;
	set->producer = analysis;
}

/* Returns the figures that the snapshot can tell. */
static unsigned int add_snapshot_and_growth(struct analysis *analysis, const Plan *plan)
{
	struct row_set *set = &analysis->set;
	bool tells_change = plan->wants_change && catalog_tells_change(analysis->catalog);

	g_clear_pointer(&analysis->snapshot, g_array_unref);
	analysis->snapshot = snapshot_rows_new(plan, analysis->catalog, set->oom_kills);
	set->tells_growth = plan->frames_growth && tells_change;
	if (plan->wants_growth)
		growth_reckon(analysis);
	snapshot_rows_select(analysis->snapshot, &plan->query, set);
	if (!snapshot_rows_join(plan, analysis->catalog))
		return 0;
	return KNOWN_OF_SNAPSHOT & ~(tells_change ? 0 : KNOWN_CHANGE);
}

const struct row_set *analysis_rows(struct analysis *analysis, const Plan *plan)
{
	const GPtrArray *buckets = analysis->buckets.by_index;
	struct catalog *catalog = analysis->catalog;
	struct row_set *set = &analysis->set;

	describe_set(analysis);
	g_ptr_array_set_size(set->rows, 0);
	analysis->row_of_bucket = g_renew(unsigned int, analysis->row_of_bucket, buckets->len);
	for (unsigned int i = 0; i < buckets->len; i++)
		analysis->row_of_bucket[i] =
			buckets->pdata[i] ? add_row(analysis, buckets->pdata[i]) : NO_ROW;
	mark_doubtful_bytes(analysis);
	g_clear_pointer(&set->oom_kills, g_array_unref);
	set->oom_kills =
		oom_kills_select(&plan->query, catalog, set->start, analysis_span_end(analysis));
	for (unsigned int i = 0; i < set->oom_kills->len; i++)
		g_array_index(set->oom_kills, struct oom_kill, i).set = set;
	set->known[NO_DOMAIN_ID] = add_snapshot_and_growth(analysis, plan);
	for (size_t id = 0; id <= ALL_DOMAIN_ID; id++)
		set->known[id] =
			set->known[NO_DOMAIN_ID] |
			known_of_domain(catalog,
					id < LIMIT_DOMAINS ? catalog->domains[id] : catalog->all);
	return set;
}
