/* SPDX-License-Identifier: MIT */
/* What the ledger does for each event. It is inline: a call would add a fifth to its cost. */
#pragma once

#include "ledger/ledger.h"

static inline uint64_t ledger_charge_of(const struct ledger *ledger, struct object_info info)
{
	return info.charge == KMEM_CHARGE_YES ?
		       (uint64_t)info.bytes + ledger->charge_overhead[info.domain] :
		       0;
}

/* A sample of weight w and b bytes adds w (w - 1) b^2 to the variance of the estimate. */
static inline double ledger_variance_of(const struct bucket *bucket, struct object_info info)
{
	return (double)bucket->weight * (double)(bucket->weight - 1) * (double)info.bytes *
	       (double)info.bytes;
}

static inline void ledger_hold(const struct ledger *ledger, struct bucket *bucket,
			       struct object_info info, uint64_t time)
{
	uint64_t bytes = bucket->weight * info.bytes;

	if (ledger->defers_holdings)
		return;
	bucket->row.counters.live += bucket->weight;
	bucket->row.counters.live_bytes += bytes;
	bucket->row.counters.charged_bytes += bucket->weight * ledger_charge_of(ledger, info);
	bucket->unknown_charges += info.charge == KMEM_CHARGE_UNKNOWN;
	if (G_UNLIKELY(bucket->weight > 1))
		bucket->row.counters.live_variance += ledger_variance_of(bucket, info);
#pragma GCC unroll 3
	for (size_t level = 0; level < N_GAUGES; level++) {
		struct gauge *gauge = bucket->row.gauges[level];

		gauge->bytes += bytes;
		if (G_UNLIKELY(gauge->bytes > gauge->peak)) {
			gauge->peak = gauge->bytes;
			gauge->peak_time = time;
		}
	}
}

/* Returns the bucket that held the object. */
static inline struct bucket *ledger_release(const struct ledger *ledger,
					    const struct object *object)
{
	struct bucket *bucket = ledger->buckets->pdata[object->bucket];
	struct object_info info = object->info;
	uint64_t bytes = bucket->weight * info.bytes;

	if (ledger->defers_holdings)
		return bucket;
	bucket->row.counters.live -= bucket->weight;
	bucket->row.counters.live_bytes -= bytes;
	bucket->row.counters.charged_bytes -= bucket->weight * ledger_charge_of(ledger, info);
	if (G_UNLIKELY(bucket->weight > 1))
		bucket->row.counters.live_variance =
			bucket->row.counters.live ? bucket->row.counters.live_variance -
							    ledger_variance_of(bucket, info) :
						    0;
	bucket->unknown_charges -= info.charge == KMEM_CHARGE_UNKNOWN;
#pragma GCC unroll 3
	for (size_t level = 0; level < N_GAUGES; level++)
		bucket->row.gauges[level]->bytes -= bytes;
	return bucket;
}

static inline void ledger_credit_free(struct bucket *bucket, const struct object *object,
				      const struct effect *free, uint64_t time)
{
	bucket->row.counters.frees += bucket->weight;
	bucket->row.counters.pingpong += object->info.cpu != free->info.cpu ? bucket->weight : 0;
	bucket->row.counters.lifetimes +=
		(double)(int64_t)bucket->weight * (double)(time - MIN(time, object->time));
	if (free->label && G_UNLIKELY(free->label != bucket->freed_label))
		bucket->freed_label = bucket->freed_label ? SEVERAL_LABELS : free->label;
}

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
