/* SPDX-License-Identifier: MIT */
#include "source/snapshot/accounts.h"

#include "source/scan/kept.h"

void accounts_hold(struct accounts *accounts, uint64_t cgroup, enum payer_type paid_by,
		   struct holding holding)
{
	int64_t reclaimable = CLAMP(holding.reclaimable, 0, holding.bytes);

	if (holding.bytes <= 0)
		return;
	accounts->held[holding.kind] += holding.bytes;
	accounts->reclaimable += reclaimable;
	sink_note(accounts->sink, NOTE(NOTE_HOLDING, holding, accounts->snapshot, cgroup, paid_by,
				       holding.bytes, holding.objects, reclaimable,
				       (HOLDING_OBJECTS | HOLDING_RECLAIMABLE) & ~holding.unknown,
				       kind_names[holding.kind], holding.cache));
}

int64_t accounts_object_bytes(const struct payer *payer, bool (*accepts)(const struct slab_cache *))
{
	int64_t bytes = accepts ? 0 : (int64_t)payer->overflow.bytes;
	void *cache, *count;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, payer->objects);
	while (g_hash_table_iter_next(&iter, &cache, &count))
		if (!accepts || accepts(cache))
			bytes += GPOINTER_TO_SIZE(count) * payer_object_bytes(payer, cache);
	return bytes;
}

static bool is_for_buffers(const struct slab_cache *cache)
{
	return g_str_has_prefix(cache->name, "kmalloc-") ||
	       g_str_has_prefix(cache->name, "skbuff_");
}

struct holding accounts_hold_objects(struct accounts *accounts, uint64_t cgroup,
				     enum payer_type paid_by, const struct payer *payer,
				     int64_t paid_for)
{
	int64_t buffers = paid_for > 0 ? accounts_object_bytes(payer, is_for_buffers) : 0;
	struct holding sum = { KIND_SLAB, payer->overflow.bytes, OVERFLOWED, payer->overflow.count,
			       payer->overflow_reclaimable };
	const struct slab_cache *cache;
	GHashTableIter iter;
	void *count;

	accounts_hold(accounts, cgroup, paid_by, sum);
	g_hash_table_iter_init(&iter, payer->objects);
	while (g_hash_table_iter_next(&iter, (void **)&cache, &count)) {
		int64_t bytes = GPOINTER_TO_SIZE(count) * payer_object_bytes(payer, cache);
		int64_t reclaimable;
		int64_t kept = 0;

		/* Nothing says which of them are meant, so each cache gives its share. */
		if (buffers && is_for_buffers(cache)) {
			int64_t part = MIN(bytes, (int64_t)((double)bytes / (double)buffers *
							    (double)paid_for));

			buffers -= bytes;
			paid_for -= part;
			bytes -= part;
		}
		if (cache->reclaimable)
			kept = MIN(bytes,
				   (int64_t)(kept_in_cache(accounts->scan->kept, payer, cache) *
					     (double)payer_object_bytes(payer, cache)));
		reclaimable = cache->reclaimable ? bytes - kept : 0;
		accounts_hold(accounts, cgroup, paid_by,
			      (struct holding){ KIND_SLAB, bytes, cache->name,
						GPOINTER_TO_SIZE(count), reclaimable });
		sum.bytes += bytes;
		sum.reclaimable += reclaimable;
		sum.kept += kept;
	}
	return sum;
}

int64_t accounts_hold_large(struct accounts *accounts, uint64_t cgroup, enum payer_type paid_by,
			    const struct payer *payer, int64_t room)
{
	int64_t page_size = accounts->page_size;
	int64_t bytes = payer->large.bytes;
	double share;

	if (!accounts->scan->marks_large_kmallocs)
		bytes = CLAMP((room + page_size / 2) / page_size * page_size, 0, bytes);
	if (bytes < 2 * page_size)
		return 0;
	share = (double)bytes / (double)payer->large.bytes;
	accounts_hold(accounts, cgroup, paid_by,
		      (struct holding){ KIND_SLAB, bytes, CACHE_LARGE_KMALLOC,
					MAX(1, (uint64_t)(share * (double)payer->large.count)) });
	accounts->large_kmallocs += bytes;
	return bytes;
}

const struct charge *accounts_trusted(const struct accounts *accounts, uint64_t id)
{
	return g_hash_table_lookup(accounts->trusted, GSIZE_TO_POINTER(id));
}

bool accounts_identify(const struct accounts *accounts, const struct payer *payer, uint64_t *key,
		       enum payer_type *paid_by)
{
	const struct charge *charged =
		accounts_trusted(accounts, payer->charged_to ? payer->charged_to : payer->cgroup);

	*key = charged ? CGROUP_KEY(CGROUP_KEY_HIERARCHY(charged->key), payer->cgroup) : 0;
	*paid_by = payer->exited ? PAYER_EXITED : PAYER_CGROUP;
	if (!payer->cgroup)
		*paid_by = PAYER_NOBODY;
	return charged || !payer->cgroup;
}

void accounts_warn(const struct accounts *accounts, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	sink_note(accounts->sink,
		  NOTE(NOTE_SNAPSHOT_WARNING, snapshot_warning, accounts->snapshot, text));
}
