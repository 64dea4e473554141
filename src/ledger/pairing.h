/* SPDX-License-Identifier: MIT */
/* What the ledger does for each event. It is inline: a call would add a fifth to its cost. */
#pragma once

#include "ledger/ledger.h"

static inline __attribute__((always_inline)) void
ledger_remember(struct ledger *ledger, const struct effect *effect, uint64_t time, uint64_t address)
{
	struct object *object;

	if (G_UNLIKELY(ledger->max_objects && ledger->objects.count >= ledger->max_objects))
		ledger_evict(ledger);
	object = objects_add(&ledger->objects, address);
	object->time = time;
	object->info = effect->info;
	object->bucket = effect->bucket ? effect->bucket->index : 0;
}

static inline void ledger_apply_alloc(struct ledger *ledger, const struct effect *effect,
				      uint64_t time, uint64_t address)
{
	struct bucket *bucket = effect->bucket;
	uint32_t *link;

	bucket->row.counters.allocs += bucket->weight;
	bucket->row.counters.bytes_req += effect->requested;
	bucket->row.counters.bytes_alloc += effect->allocated;
	if (!effect->paired)
		return;
	link = objects_find(&ledger->objects, effect->info.domain, address);
	if (G_UNLIKELY(*link))
		ledger_retire_unseen(ledger, link, effect, time);
	if (G_UNLIKELY(!bucket->weight))
		return;
	ledger_remember(ledger, effect, time, address);
	ledger_hold(ledger, bucket, effect->info, time);
}

static inline void ledger_apply_free(struct ledger *ledger, const struct effect *effect,
				     uint64_t time, uint64_t address)
{
	uint32_t *link = objects_find(&ledger->objects, effect->info.domain, address);
	struct object *object = *link ? &ledger->objects.pool[*link] : NULL;

	if (G_UNLIKELY(effect->quirk == QUIRK_LATE_FREE) &&
	    ledger_settle_late_free(ledger, effect, time, address, object))
		return;
	if (!object) {
		ledger->older_frees[effect->info.domain]++;
		if (effect->quirk == QUIRK_DEFERRED_FREE)
			ledger_remember(ledger, effect, time, address);
		return;
	}
	if (object->bucket)
		ledger_credit_free(ledger_release(ledger, object), object, effect, time);
	if (G_UNLIKELY(effect->quirk == QUIRK_DEFERRED_FREE))
		object->bucket = 0;
	else
		objects_remove(&ledger->objects, link);
}

/* Events must come in order of time. */
static inline void ledger_apply(struct ledger *ledger, const struct effect *effect, uint64_t time,
				uint64_t address)
{
	if (G_UNLIKELY(effect->quirk == QUIRK_MAY_REPEAT || effect->quirk == QUIRK_MAY_BE_REPEAT))
		ledger_undo_repeat(ledger, effect, time, address);
	if (effect->kind == KMEM_ALLOC)
		ledger_apply_alloc(ledger, effect, time, address);
	else if (effect->kind == KMEM_FREE && effect->paired)
		ledger_apply_free(ledger, effect, time, address);
	else if (effect->kind == KMEM_FAILURE)
		effect->bucket->row.counters.failed += effect->bucket->weight;
	else if (effect->kind == KMEM_OTHER)
		effect->bucket->row.counters.events++;
}
