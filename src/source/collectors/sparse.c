/* SPDX-License-Identifier: MIT */
/* The slabs that are mostly empty, by the payer and the cache of the few objects that keep them. */
#include "base/tables.h"
#include "source/snapshot/collector.h"

/* A slab is mostly empty if no more than one place in this many is taken. */
#define SPARSE_SHARE 4
#define SMALLEST_NOTED (64 << 10)

struct keepers {
	const struct payer *payer;
	const struct slab_cache *cache;
	uint64_t objects;
	uint64_t slab_bytes;
};

/* Its state is a set of struct keepers. */
static void *begin(Scan *scan)
{
	return scan->request.is_brief || scan->request.is_repeated ? NULL : pairs_new(g_free);
}

static void visit_share(void *sparse, const struct slab_share *share)
{
	const struct keepers wanted = { share->payer, share->cache };
	struct keepers *keepers;

	if (share->in_use > share->room / SPARSE_SHARE)
		return;
	if (g_hash_table_size(sparse) >= share->scan->request.limits.entries &&
	    !g_hash_table_contains(sparse, &wanted))
		return;
	keepers = pairs_get(sparse, &wanted);
	keepers->objects += share->count;
	keepers->slab_bytes +=
		share->frames * share->scan->target->page_size * share->count / share->in_use;
}

static void note(void *sparse, struct accounts *accounts)
{
	g_autoptr(GList) all = g_hash_table_get_keys(sparse);
	enum payer_type paid_by;
	uint64_t key;

	for (const GList *item = all; item; item = item->next) {
		const struct keepers *keepers = item->data;

		if (keepers->slab_bytes >= SMALLEST_NOTED &&
		    accounts_identify(accounts, keepers->payer, &key, &paid_by))
			sink_note(accounts->sink,
				  PART_NOTE(PART_SPARSE, { accounts->snapshot }, { key },
					    { paid_by },
					    { keepers->objects * keepers->cache->size },
					    { keepers->slab_bytes }, { keepers->objects },
					    { .text = keepers->cache->name }));
	}
}

const struct collector collector_sparse = {
	{ begin, .free = (GDestroyNotify)g_hash_table_unref, .visit_share = visit_share }, note
};
