/* SPDX-License-Identifier: MIT */
#include "ledger/prune.h"

#include "base/units.h"

/* A dead cgroup's last events, or an unused stack's, may still be on their way. */
#define FORGET_DELAY (2 * SECOND)
#define MAX_ROUNDS 8
/* Prometheus takes a series for gone after 5 minutes, so nobody scrapes much less often. */
#define LONGEST_SCRAPE_INTERVAL (120 * SECOND)

/* Says whether a bucket can go. It may first fold the bucket into another. */
typedef bool (*bucket_test)(struct analysis *analysis, const struct bucket *bucket, void *data);

static void forget_unused_definitions(const struct analysis *analysis)
{
	const GPtrArray *buckets = analysis->buckets.by_index;
	g_autoptr(GHashTable) cgroups = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
	uint64_t now = time_merge_time(analysis->merge);

	for (unsigned int i = 0; i < buckets->len; i++) {
		const struct bucket *bucket = buckets->pdata[i];

		if (bucket) {
			g_hash_table_add(cgroups, (void *)bucket->row.attribution.cgroup);
			g_hash_table_add(cgroups, (void *)bucket->row.attribution.other_payer);
			g_hash_table_add(cgroups, (void *)bucket->row.attribution.payer);
			g_hash_table_add(stacks, KEY(bucket->row.attribution.stack));
		}
	}
	catalog_forget_stacks(analysis->catalog, now - MIN(now, FORGET_DELAY), stacks);
	catalog_forget_cgroups(analysis->catalog, now - MIN(now, FORGET_DELAY), cgroups);
}

static void prune(struct analysis *analysis, bucket_test can_go, void *data)
{
	const GPtrArray *buckets = analysis->buckets.by_index;

	/* The ledger's history and the shapes' memos point to buckets. */
	ledger_forget_history(&analysis->ledger);
	tasks_invalidate(analysis->tasks);
	for (unsigned int i = 0; i < buckets->len; i++) {
		struct bucket *bucket = buckets->pdata[i];

		if (bucket && !bucket->row.counters.live && can_go(analysis, bucket, data))
			buckets_close(&analysis->buckets, bucket);
	}
	forget_unused_definitions(analysis);
}

/* Adds @bucket's counts to the bucket of @attribution. False if those are the same one. */
static bool fold(struct analysis *analysis, const struct bucket *bucket,
		 const struct attribution *attribution)
{
	struct bucket *target = buckets_get(&analysis->buckets, attribution);

	if (target == bucket)
		return false;
	counters_add(&target->row.counters, &bucket->row.counters);
	target->allocs_at_tick += bucket->allocs_at_tick;
	target->bytes_at_tick += bucket->bytes_at_tick;
	return true;
}

/* New stacks never stop coming, above all from interrupts. An idle one joins its call site. */
static bool fold_stack(struct analysis *analysis, const struct bucket *bucket)
{
	struct attribution attribution;

	memcpy(&attribution, &bucket->row.attribution, sizeof(attribution));
	/* Where stacks are the rows, one stays for as long as it may come up again. */
	if (!attribution.stack ||
	    (query_uses(&analysis->plan->query, BY_STACK) &&
	     !g_hash_table_contains(analysis->catalog->unused_stacks, KEY(attribution.stack))))
		return false;
	attribution.stack = 0;
	return fold(analysis, bucket, &attribution);
}

static bool is_idle(struct analysis *analysis, const struct bucket *bucket, void *unused)
{
	const struct attribution *attribution = &bucket->row.attribution;
	uint32_t tid = attribution->tid ? attribution->tid : attribution->pid;
	const struct task *task = tid ? tasks_find(analysis->tasks, tid) : NULL;

	/* What was active in the last interval stays for one more, to be seen. */
	if (bucket->row.recent_allocs || bucket->row.counters.allocs != bucket->allocs_at_tick)
		return false;
	return attribution->address || (attribution->cgroup && attribution->cgroup->gone) ||
	       (tid && (!task || task->exited)) || fold_stack(analysis, bucket);
}

void prune_idle(struct analysis *analysis)
{
	prune(analysis, is_idle, NULL);
}

/* Of the cgroups that have had each path, the one that exists, or else the last to die. */
static GHashTable *latest_by_path(const GPtrArray *buckets)
{
	GHashTable *latest = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned int i = 0; i < buckets->len; i++) {
		const struct bucket *bucket = buckets->pdata[i];
		const struct cgroup *cgroup = bucket ? bucket->row.attribution.cgroup : NULL;
		const struct cgroup *rival;

		if (!cgroup || !cgroup->path)
			continue;
		rival = g_hash_table_lookup(latest, cgroup->path);
		if (!rival || (rival->gone && (!cgroup->gone || cgroup->gone > rival->gone)))
			g_hash_table_replace(latest, cgroup->path, (void *)cgroup);
	}
	return latest;
}

static bool fold_by_path(struct analysis *analysis, const struct bucket *bucket, void *latest)
{
	const struct attribution *own = &bucket->row.attribution;
	struct attribution attribution;

	memset(&attribution, 0, sizeof(attribution));
	attribution.domain = own->domain;
	attribution.interrupt = own->interrupt;
	attribution.overflow = own->overflow;
	attribution.thinning = own->thinning;
	if (own->cgroup && own->cgroup->path)
		attribution.cgroup = g_hash_table_lookup(latest, own->cgroup->path);
	return !bucket->selected || fold(analysis, bucket, &attribution);
}

void prune_to_cgroup_paths(struct analysis *analysis)
{
	g_autoptr(GHashTable) latest = latest_by_path(analysis->buckets.by_index);

	prune(analysis, fold_by_path, latest);
}

static bool has_exited(struct analysis *analysis, const struct bucket *bucket, void *before)
{
	const struct cgroup *cgroup = bucket->row.attribution.cgroup;

	return cgroup && cgroup->gone && cgroup->gone < *(const uint64_t *)before;
}

void prune_exited(struct analysis *analysis)
{
	uint64_t now = time_merge_time(analysis->merge);
	uint64_t before = now - MIN(now, LONGEST_SCRAPE_INTERVAL);

	prune(analysis, has_exited, &before);
}

static bool is_of_dead_cgroup(const struct bucket *bucket)
{
	return bucket->row.attribution.cgroup && bucket->row.attribution.cgroup->gone;
}

static int compare_worth(const void *left, const void *right)
{
	const struct bucket *a = *(const struct bucket *const *)left;
	const struct bucket *b = *(const struct bucket *const *)right;
	const struct counters *x = &a->row.counters;
	const struct counters *y = &b->row.counters;

	if (x->live_bytes != y->live_bytes)
		return x->live_bytes < y->live_bytes ? -1 : 1;
	if (is_of_dead_cgroup(a) != is_of_dead_cgroup(b))
		return is_of_dead_cgroup(a) ? -1 : 1;
	return COMPARE(x->bytes_alloc, y->bytes_alloc);
}

static struct bucket *coarser_bucket(struct analysis *analysis, const struct bucket *bucket)
{
	struct attribution attribution;

	memcpy(&attribution, &bucket->row.attribution, sizeof(attribution));
	if (!attribution.stack || (is_of_dead_cgroup(bucket) && !bucket->row.counters.live)) {
		attribution.cgroup = attribution.other_payer = attribution.payer = NULL;
		attribution.overflow = true;
	}
	attribution.stack = 0;
	return buckets_get(&analysis->buckets, &attribution);
}

static unsigned int count_buckets(const struct analysis *analysis)
{
	return g_hash_table_size(analysis->buckets.by_attribution);
}

static void coarsen_least(struct analysis *analysis, unsigned int count)
{
	g_autoptr(GPtrArray) ranked = g_ptr_array_new();
	g_autoptr(GHashTable) target_of = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);
	const GPtrArray *buckets = analysis->buckets.by_index;
	struct objects *objects = &analysis->ledger.objects;

	for (unsigned int i = 0; i < buckets->len; i++)
		if (buckets->pdata[i])
			g_ptr_array_add(ranked, buckets->pdata[i]);
	g_ptr_array_sort(ranked, compare_worth);
	for (unsigned int i = 0; i < count; i++) {
		const struct bucket *bucket = ranked->pdata[i];
		struct bucket *target = coarser_bucket(analysis, bucket);

		/* So an object moves once, and to a bucket that stays. */
		if (target == bucket || g_hash_table_contains(targets, bucket) ||
		    g_hash_table_contains(target_of, KEY(target->index)))
			continue;
		counters_add(&target->row.counters, &bucket->row.counters);
		target->unknown_charges += bucket->unknown_charges;
		g_hash_table_insert(target_of, KEY(bucket->index), target);
		g_hash_table_add(targets, target);
	}
	for (uint32_t i = 1; i < objects->n_pool; i++) {
		const struct bucket *target =
			g_hash_table_lookup(target_of, KEY(objects->pool[i].bucket));

		if (target)
			objects->pool[i].bucket = target->index;
	}
	for (unsigned int i = 0; i < ranked->len; i++)
		if (g_hash_table_contains(target_of,
					  KEY(((const struct bucket *)ranked->pdata[i])->index)))
			buckets_close(&analysis->buckets, ranked->pdata[i]);
}

void prune_to_size(struct analysis *analysis, unsigned int most)
{
	/* A stack goes in one round, and its cgroup in the next. */
	for (int round = 0; round < MAX_ROUNDS && count_buckets(analysis) > most; round++) {
		ledger_forget_history(&analysis->ledger);
		tasks_invalidate(analysis->tasks);
		coarsen_least(analysis, count_buckets(analysis) - most / 4 * 3);
	}
	forget_unused_definitions(analysis);
}

static bool always(struct analysis *analysis, const struct bucket *bucket, void *unused)
{
	return true;
}

void prune_all(struct analysis *analysis)
{
	prune(analysis, always, NULL);
}
