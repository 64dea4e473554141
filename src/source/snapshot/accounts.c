/* SPDX-License-Identifier: MIT */
#include "source/snapshot/accounts.h"

void accounts_hold(struct accounts *accounts, uint64_t cgroup, enum payer payer,
		   struct holding holding)
{
	int64_t reclaimable = CLAMP(holding.reclaimable, 0, holding.bytes);

	if (holding.bytes <= 0)
		return;
	accounts->held[holding.kind] += holding.bytes;
	accounts->reclaimable += reclaimable;
	sink_note(accounts->sink, NOTE(NOTE_HOLDING, holding, accounts->snapshot, cgroup, payer,
				       holding.bytes, holding.objects, reclaimable,
				       (HOLDING_OBJECTS | HOLDING_RECLAIMABLE) & ~holding.unknown,
				       kind_names[holding.kind], holding.cache));
}

int64_t accounts_object_bytes(const struct owner *owner, bool (*accepts)(const struct slab_cache *))
{
	int64_t bytes = accepts ? 0 : (int64_t)owner->overflow.bytes;
	void *cache, *count;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, owner->objects);
	while (g_hash_table_iter_next(&iter, &cache, &count))
		if (!accepts || accepts(cache))
			bytes += GPOINTER_TO_SIZE(count) * owner_object_bytes(owner, cache);
	return bytes;
}

static bool is_for_buffers(const struct slab_cache *cache)
{
	return g_str_has_prefix(cache->name, "kmalloc-") ||
	       g_str_has_prefix(cache->name, "skbuff_");
}

struct holding accounts_hold_objects(struct accounts *accounts, uint64_t cgroup, enum payer payer,
				     const struct owner *owner, int64_t paid_for)
{
	int64_t buffers = paid_for > 0 ? accounts_object_bytes(owner, is_for_buffers) : 0;
	struct holding sum = { KIND_SLAB, owner->overflow.bytes, OVERFLOWED, owner->overflow.count,
			       owner->overflow_reclaimable };
	const struct slab_cache *cache;
	GHashTableIter iter;
	void *count;

	accounts_hold(accounts, cgroup, payer, sum);
	g_hash_table_iter_init(&iter, owner->objects);
	while (g_hash_table_iter_next(&iter, (void **)&cache, &count)) {
		int64_t bytes = GPOINTER_TO_SIZE(count) * owner_object_bytes(owner, cache);
		int64_t reclaimable;

		/* Nothing says which of them are meant, so each cache gives its share. */
		if (buffers && is_for_buffers(cache)) {
			int64_t part = MIN(bytes, (int64_t)((double)bytes / (double)buffers *
							    (double)paid_for));

			buffers -= bytes;
			paid_for -= part;
			bytes -= part;
		}
		reclaimable = cache->reclaimable ? bytes : 0;
		accounts_hold(accounts, cgroup, payer,
			      (struct holding){ KIND_SLAB, bytes, cache->name,
						GPOINTER_TO_SIZE(count), reclaimable });
		sum.bytes += bytes;
		sum.reclaimable += reclaimable;
	}
	return sum;
}

int64_t accounts_hold_large(struct accounts *accounts, uint64_t cgroup, enum payer payer,
			    const struct owner *owner, int64_t room)
{
	int64_t page_size = accounts->page_size;
	int64_t bytes = owner->large.bytes;
	double share;

	if (!accounts->scan->marks_large_kmallocs)
		bytes = CLAMP((room + page_size / 2) / page_size * page_size, 0, bytes);
	if (bytes < 2 * page_size)
		return 0;
	share = (double)bytes / (double)owner->large.bytes;
	accounts_hold(accounts, cgroup, payer,
		      (struct holding){ KIND_SLAB, bytes, CACHE_LARGE_KMALLOC,
					MAX(1, (uint64_t)(share * (double)owner->large.count)) });
	accounts->large_kmallocs += bytes;
	return bytes;
}
