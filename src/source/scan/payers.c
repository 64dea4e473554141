/* SPDX-License-Identifier: MIT */
#include "source/scan/payers.h"

#include "base/tables.h"
#include "source/scan/memo.h"

/* In cgroup_subsys_state.flags. Its enum has no name to look it up by. */
#define CSS_ONLINE 0x2
#define DEEPEST_CGROUP 256

struct payers {
	const struct scan_target *target;
	GHashTable *all;	   /* by payer_key() */
	GHashTable *removed_below; /* lists of removed payers, by who is charged for them */
	Lineage *lineage;
	struct memo by_objcg;
	struct memo by_memcg;
	struct memo dying_parents; /* by memcg */
	unsigned int room;	   /* for more holdings */
};

void slab_cache_free(struct slab_cache *cache)
{
	g_free(cache->name);
	g_free(cache);
}

static void *payer_key(uint64_t cgroup, bool exited)
{
	return GSIZE_TO_POINTER(cgroup << 1 | exited);
}

static void payer_free(void *data)
{
	g_hash_table_unref(((struct payer *)data)->objects);
	g_free(data);
}

struct payer *payers_find(const struct payers *payers, uint64_t cgroup, bool exited)
{
	return g_hash_table_lookup(payers->all, payer_key(cgroup, exited));
}

static struct payer *find_or_add(struct payers *payers, uint64_t cgroup, bool exited)
{
	struct payer *payer = payers_find(payers, cgroup, exited);

	if (payer)
		return payer;
	payer = g_new(struct payer, 1);
	*payer = (struct payer){ cgroup, exited, .objects = g_hash_table_new(NULL, NULL) };
	g_hash_table_insert(payers->all, payer_key(cgroup, exited), payer);
	return payer;
}

/* Goes up from @memcg to the first that has not been removed. 0 if there is none. */
static uint64_t first_online(const struct scan_target *target, uint64_t memcg)
{
	for (int level = 0; memcg && level < DEEPEST_CGROUP; level++) {
		if (kernel_read_number(target->memory, memcg, target->layout.css.flags, 4) &
		    CSS_ONLINE)
			return memcg;
		memcg = kernel_follow(target->memory, memcg, target->layout.css.parent);
	}
	return 0;
}

/* 0 unless the cgroup's directory points back to it, which a stale pointer's will not. */
static uint64_t cgroup_id(const struct scan_target *target, uint64_t memcg)
{
	uint64_t cgroup = kernel_follow(target->memory, memcg, target->layout.css.cgroup);
	uint64_t node = kernel_follow(target->memory, cgroup, target->layout.css.cgroup_node);

	if (kernel_follow(target->memory, node, target->layout.css.node_cgroup) != cgroup)
		return 0;
	return kernel_follow(target->memory, node, target->layout.css.node_id);
}

const GPtrArray *payers_removed_below(const struct payers *payers, uint64_t charged_to)
{
	return g_hash_table_lookup(payers->removed_below, GSIZE_TO_POINTER(charged_to));
}

static struct payer *add_removed(struct payers *payers, uint64_t cgroup, uint64_t charged_to)
{

	struct payer *payer = find_or_add(payers, cgroup, false);

	if (payer->charged_to)
		return payer;
	lists_append(payers->removed_below, KEY(charged_to), payer);
	payer->charged_to = charged_to;
	return payer;
}

/*
 * The second word of its percpu_ref points to an object from a busy cache. That stays for its life,
 * and tells it from a later obj_cgroup at the same address.
 */
static struct objcg_identity identify(const struct scan_target *target, uint64_t objcg)
{
	return (struct objcg_identity){
		objcg, kernel_read_number(target->memory, objcg, target->layout.objcg.refcnt + 8, 8)
	};
}

/* A removed cgroup's obj_cgroup points to the parent, and is linked into the parent's list. */
static void *resolve_objcg(uint64_t objcg, void *data)
{
	struct payers *payers = data;
	const struct scan_target *target = payers->target;
	uint64_t list = objcg + target->layout.objcg.list;
	uint64_t memcg = kernel_follow(target->memory, objcg, target->layout.objcg.memcg);
	uint64_t online = first_online(target, memcg);
	uint64_t id = cgroup_id(target, online);
	bool exited = online != memcg || kernel_follow(target->memory, list, 0) != list;
	uint64_t former;

	if (!id || (!exited && !kernel_follow(target->memory, memcg, target->layout.css.parent)))
		return payers_find(payers, 0, false);
	if (!payers->lineage)
		return find_or_add(payers, id, exited);
	former = lineage_meet(payers->lineage, identify(target, objcg), exited ? 0 : id);
	return exited && former && former != id ? add_removed(payers, former, id) :
						  find_or_add(payers, id, exited);
}

static void *resolve_memcg(uint64_t memcg, void *data)
{
	struct payers *payers = data;
	const struct scan_target *target = payers->target;
	uint64_t online = first_online(target, memcg);
	uint64_t id = cgroup_id(target, online);

	if (!id || !kernel_follow(target->memory, memcg, target->layout.css.parent))
		return payers_find(payers, 0, false);
	return find_or_add(payers, id, online != memcg);
}

static void *resolve_dying_parent(uint64_t memcg, void *data)
{
	const struct scan_target *target = ((const struct payers *)data)->target;
	uint64_t online = first_online(target, memcg);

	return GSIZE_TO_POINTER(online == memcg ? 0 : cgroup_id(target, online));
}

struct payers *payers_new(const struct scan_target *target, unsigned int max_holdings,
			  Lineage *lineage)
{
	struct payers *payers = g_new(struct payers, 1);

	*payers = (struct payers){
		.target = target,
		.all = g_hash_table_new_full(NULL, NULL, NULL, payer_free),
		.removed_below = lists_new(NULL, NULL),
		.lineage = lineage,
		.room = max_holdings,
	};
	find_or_add(payers, 0, false);
	memo_init(&payers->by_objcg, resolve_objcg, payers);
	memo_init(&payers->by_memcg, resolve_memcg, payers);
	memo_init(&payers->dying_parents, resolve_dying_parent, payers);
	return payers;
}

void payers_free(struct payers *payers)
{
	memo_clear(&payers->by_objcg);
	memo_clear(&payers->by_memcg);
	memo_clear(&payers->dying_parents);
	g_hash_table_unref(payers->removed_below);
	g_hash_table_unref(payers->all);
	g_free(payers);
}

void payers_each(const struct payers *payers, GHFunc visit, void *data)
{
	g_hash_table_foreach(payers->all, visit, data);
}

struct payer *payers_of_objcg(struct payers *payers, uint64_t objcg)
{
	return memo_get(&payers->by_objcg, objcg);
}

struct payer *payers_of_memcg(struct payers *payers, uint64_t memcg)
{
	return memo_get(&payers->by_memcg, memcg);
}

struct payer *payers_living(struct payers *payers, const struct payer *payer)
{
	return find_or_add(payers, payer->charged_to ? payer->charged_to : payer->cgroup, false);
}

uint64_t payers_cgroup_id(const struct payers *payers, uint64_t memcg)
{
	return cgroup_id(payers->target, first_online(payers->target, memcg));
}

uint64_t payers_parent_of_dying(struct payers *payers, uint64_t memcg)
{
	return GPOINTER_TO_SIZE(memo_get(&payers->dying_parents, memcg));
}

void payers_add_objects(struct payers *payers, struct payer *payer, const struct slab_cache *cache,
			uint64_t count)
{
	size_t before = table_number(payer->objects, cache);
	uint64_t bytes = count * payer_object_bytes(payer, cache);

	if (!count)
		return;
	if (before || payers->room) {
		payers->room -= !before;
		g_hash_table_insert(payer->objects, (void *)cache,
				    GSIZE_TO_POINTER(before + count));
		return;
	}
	payer->overflow.count += count;
	payer->overflow.bytes += bytes;
	payer->overflow_reclaimable += cache->reclaimable ? bytes : 0;
}
