/* SPDX-License-Identifier: MIT */
#include "ledger/culling.h"

#include "ledger/pairing.h"
#include "model/thinning.h"

static void cull(struct ledger *ledger, struct buckets *buckets, uint32_t *link,
		 const struct note *note)
{
	struct object *object = &ledger->objects.pool[*link];
	struct bucket *bucket = ledger_release(ledger, object);
	unsigned int thinning = bucket->row.attribution.thinning;
	struct attribution doubled;

	bucket_coarsen(bucket, 2 * MAX(thinning_grain(thinning), 1) * object->info.bytes);
	if (!note->culled.are_kept || thinning_halvings(thinning) >= THINNING_MOST) {
		objects_remove(&ledger->objects, link);
		return;
	}
	memcpy(&doubled, &bucket->row.attribution, sizeof(doubled));
	doubled.thinning = (thinning & THINNING_PASSING) | (thinning_halvings(thinning) + 1);
	bucket = buckets_get(buckets, &doubled);
	object->bucket = bucket->index;
	ledger_hold(ledger, bucket, object->info, note->culled.time);
}

/* No two allocators have an address in common, so the note names no domain. */
void culling_apply(struct ledger *ledger, struct buckets *buckets, const struct catalog *catalog,
		   const struct note *note)
{
	for (unsigned int domain = 0; domain < LIMIT_DOMAINS; domain++) {
		for (size_t i = 0; catalog->domains[domain] && i < note->culled.count; i++) {
			uint32_t *link =
				objects_find(&ledger->objects, domain, note->culled.addresses[i]);

			if (*link && ledger->objects.pool[*link].bucket)
				cull(ledger, buckets, link, note);
		}
	}
}
