/* SPDX-License-Identifier: MIT */
#include "source/scan/owners.h"

#include "source/scan/memo.h"

/* In cgroup_subsys_state.flags. Its enum has no name to look it up by. */
#define CSS_ONLINE 0x2
#define DEEPEST_CGROUP 256

struct owners {
	const struct scan_target *target;
	GHashTable *all;      /* by owner_key() */
	GHashTable *bequests; /* lists of owners, by their heir */
	Lineage *lineage;
	struct memo by_objcg;
	struct memo by_memcg;
	struct memo dying_parents; /* by memcg */
	unsigned int room;	   /* for more holdings */
};

static void *owner_key(uint64_t cgroup, bool exited)
{
	return GSIZE_TO_POINTER(cgroup << 1 | exited);
}

static void owner_free(void *data)
{
	g_hash_table_unref(((struct owner *)data)->objects);
	g_free(data);
}

struct owner *owners_find(const struct owners *owners, uint64_t cgroup, bool exited)
{
	return g_hash_table_lookup(owners->all, owner_key(cgroup, exited));
}

static struct owner *find_or_add(struct owners *owners, uint64_t cgroup, bool exited)
{
	struct owner *owner = owners_find(owners, cgroup, exited);

	if (owner)
		return owner;
	owner = g_new(struct owner, 1);
	*owner = (struct owner){ cgroup, exited, .objects = g_hash_table_new(NULL, NULL) };
	g_hash_table_insert(owners->all, owner_key(cgroup, exited), owner);
	return owner;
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

const GPtrArray *owners_bequests(const struct owners *owners, uint64_t heir)
{
	return g_hash_table_lookup(owners->bequests, GSIZE_TO_POINTER(heir));
}

static struct owner *bequeath(struct owners *owners, uint64_t cgroup, uint64_t heir)
{
	GPtrArray *list = g_hash_table_lookup(owners->bequests, GSIZE_TO_POINTER(heir));
	struct owner *owner = find_or_add(owners, cgroup, false);

	if (owner->heir)
		return owner;
	if (!list)
		g_hash_table_insert(owners->bequests, GSIZE_TO_POINTER(heir),
				    list = g_ptr_array_new());
	g_ptr_array_add(list, owner);
	owner->heir = heir;
	return owner;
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
	struct owners *owners = data;
	const struct scan_target *target = owners->target;
	uint64_t list = objcg + target->layout.objcg.list;
	uint64_t memcg = kernel_follow(target->memory, objcg, target->layout.objcg.memcg);
	uint64_t online = first_online(target, memcg);
	uint64_t id = cgroup_id(target, online);
	bool exited = online != memcg || kernel_follow(target->memory, list, 0) != list;
	uint64_t former;

	if (!id || (!exited && !kernel_follow(target->memory, memcg, target->layout.css.parent)))
		return owners_find(owners, 0, false);
	if (!owners->lineage)
		return find_or_add(owners, id, exited);
	former = lineage_meet(owners->lineage, identify(target, objcg), exited ? 0 : id);
	return exited && former && former != id ? bequeath(owners, former, id) :
						  find_or_add(owners, id, exited);
}

static void *resolve_memcg(uint64_t memcg, void *data)
{
	struct owners *owners = data;
	const struct scan_target *target = owners->target;
	uint64_t online = first_online(target, memcg);
	uint64_t id = cgroup_id(target, online);

	if (!id || !kernel_follow(target->memory, memcg, target->layout.css.parent))
		return owners_find(owners, 0, false);
	return find_or_add(owners, id, online != memcg);
}

static void *resolve_dying_parent(uint64_t memcg, void *data)
{
	const struct scan_target *target = ((const struct owners *)data)->target;
	uint64_t online = first_online(target, memcg);

	return GSIZE_TO_POINTER(online == memcg ? 0 : cgroup_id(target, online));
}

struct owners *owners_new(const struct scan_target *target, unsigned int max_holdings,
			  Lineage *lineage)
{
	struct owners *owners = g_new(struct owners, 1);

	*owners = (struct owners){
		.target = target,
		.all = g_hash_table_new_full(NULL, NULL, NULL, owner_free),
		.bequests =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.lineage = lineage,
		.room = max_holdings,
	};
	find_or_add(owners, 0, false);
	memo_init(&owners->by_objcg, resolve_objcg, owners);
	memo_init(&owners->by_memcg, resolve_memcg, owners);
	memo_init(&owners->dying_parents, resolve_dying_parent, owners);
	return owners;
}

void owners_free(struct owners *owners)
{
	memo_clear(&owners->by_objcg);
	memo_clear(&owners->by_memcg);
	memo_clear(&owners->dying_parents);
	g_hash_table_unref(owners->bequests);
	g_hash_table_unref(owners->all);
	g_free(owners);
}

struct owner *owners_of_objcg(struct owners *owners, uint64_t objcg)
{
	return memo_get(&owners->by_objcg, objcg);
}

struct owner *owners_of_memcg(struct owners *owners, uint64_t memcg)
{
	return memo_get(&owners->by_memcg, memcg);
}

uint64_t owners_parent_of_dying(struct owners *owners, uint64_t memcg)
{
	return GPOINTER_TO_SIZE(memo_get(&owners->dying_parents, memcg));
}

void owners_add_objects(struct owners *owners, struct owner *owner, const struct slab_cache *cache,
			uint64_t count)
{
	size_t before = GPOINTER_TO_SIZE(g_hash_table_lookup(owner->objects, cache));
	uint64_t bytes = count * owner_object_bytes(owner, cache);

	if (!count)
		return;
	if (before || owners->room) {
		owners->room -= !before;
		g_hash_table_insert(owner->objects, (void *)cache,
				    GSIZE_TO_POINTER(before + count));
		return;
	}
	owner->overflow.count += count;
	owner->overflow.bytes += bytes;
	owner->overflow_reclaimable += cache->reclaimable ? bytes : 0;
}
