/* SPDX-License-Identifier: MIT */
#include "ledger/ledger.h"

#include "base/units.h"

/* One kmalloc's two announcements are a few instructions apart, unless the task is preempted. */
#define REPEAT_WINDOW SECOND
/* How long after an address is reused a free may still belong to the previous object there. */
#define LATE_FREE_WINDOW MILLISECOND

void ledger_forget_history(struct ledger *ledger)
{
	memset(ledger->large, 0, sizeof(ledger->large));
	memset(ledger->displaced, 0, sizeof(ledger->displaced));
}

static struct displaced *displaced_entry(struct ledger *ledger, uint64_t address)
{
	return &ledger->displaced[(address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % LEDGER_HISTORY];
}

static void release_unseen(const struct ledger *ledger, const struct object *object)
{
	struct bucket *bucket = ledger_release(ledger, object);

	bucket->row.counters.unseen_frees += bucket->weight;
}

/* Retires the object at an address that is being allocated again: its free was not traced. */
void ledger_retire_unseen(struct ledger *ledger, uint32_t *link, const struct effect *successor,
			  uint64_t time)
{
	const struct object *object = &ledger->objects.pool[*link];

	if (object->bucket) {
		release_unseen(ledger, object);
		*displaced_entry(ledger, object->address) =
			(struct displaced){ *object, time, successor->tid };
	}
	objects_remove(&ledger->objects, link);
}

/* The pool is swept in a circle, which takes the objects roughly from the oldest on. */
void ledger_evict(struct ledger *ledger)
{
	struct objects *objects = &ledger->objects;
	const struct object *object;

	do {
		ledger->eviction_hand = ledger->eviction_hand % (objects->n_pool - 1) + 1;
		object = &objects->pool[ledger->eviction_hand];
	} while (!object->info.in_use);
	if (object->bucket) {
		release_unseen(ledger, object);
		ledger->evicted++;
	}
	objects_remove(objects, objects_find(objects, object->info.domain, object->address));
}

/* The first announcement names a caller inside the allocator, and the second the real one. */
void ledger_undo_repeat(struct ledger *ledger, const struct effect *effect, uint64_t time,
			uint64_t address)
{
	struct large_kmalloc *last = &ledger->large[effect->tid % LEDGER_HISTORY];
	struct large_kmalloc first = *last;
	uint32_t *link = objects_find(&ledger->objects, effect->info.domain, address);
	const struct object *object = &ledger->objects.pool[*link];
	bool held = effect->kind == KMEM_ALLOC && effect->paired;
	struct counters *counters;

	*last = (struct large_kmalloc){ *effect, address, time };
	for (size_t level = 0; level < N_GAUGES; level++)
		last->peaks[level] = effect->bucket->row.gauges[level]->peak;
	if (!first.effect.bucket || first.effect.quirk != QUIRK_MAY_REPEAT ||
	    first.effect.tid != effect->tid || first.address != address ||
	    first.effect.kind != effect->kind || first.effect.request != effect->request ||
	    first.effect.site == effect->site || time - first.time > REPEAT_WINDOW ||
	    (held && (!object->bucket || object->time != first.time)))
		return;
	last->effect.bucket = NULL;
	ledger->duplicates++;
	counters = &first.effect.bucket->row.counters;
	if (effect->kind == KMEM_FAILURE) {
		counters->failed -= first.effect.bucket->weight;
		return;
	}
	counters->allocs -= first.effect.bucket->weight;
	counters->bytes_req -= first.effect.requested;
	counters->bytes_alloc -= first.effect.allocated;
	if (!held)
		return;
	ledger_release(ledger, object);
	objects_remove(&ledger->objects, link);
	for (size_t level = 0; level < N_GAUGES; level++) {
		struct gauge *gauge = first.effect.bucket->row.gauges[level];

		if (gauge != effect->bucket->row.gauges[level])
			gauge->peak = MAX(first.peaks[level], gauge->bytes);
	}
}

void ledger_charge_late(struct ledger *ledger, struct object *object, struct bucket *target,
			uint64_t time)
{
	struct counters *from = &ledger_release(ledger, object)->row.counters;
	struct counters *to = &target->row.counters;
	/* An object does not keep what was asked for, but a call site's are alike. */
	uint64_t requested = from->bytes_req / MAX(from->allocs, 1) * target->weight;
	uint64_t bytes = target->weight * object->info.bytes;

	from->allocs -= target->weight;
	from->bytes_req -= requested;
	from->bytes_alloc -= bytes;
	to->allocs += target->weight;
	to->bytes_req += requested;
	to->bytes_alloc += bytes;
	object->bucket = target->index;
	object->info.charge = KMEM_CHARGE_YES;
	ledger_hold(ledger, target, object->info, time);
}

void ledger_count_holdings(struct ledger *ledger)
{
	if (!ledger->defers_holdings)
		return;
	ledger->defers_holdings = false;
	for (uint32_t i = 1; i < ledger->objects.n_pool; i++) {
		const struct object *object = &ledger->objects.pool[i];

		if (object->bucket)
			ledger_hold(ledger, ledger->buckets->pdata[object->bucket], object->info,
				    object->time);
	}
}

void ledger_forget_objects(struct ledger *ledger)
{
	for (uint32_t i = 1; i < ledger->objects.n_pool; i++)
		if (ledger->objects.pool[i].bucket)
			ledger_release(ledger, &ledger->objects.pool[i]);
	objects_clear(&ledger->objects);
	objects_init(&ledger->objects);
	ledger_forget_history(ledger);
}

/* Alloc, alloc, free is a legal order on old kernels, and the free then belongs to the first. */
bool ledger_settle_late_free(struct ledger *ledger, const struct effect *effect, uint64_t time,
			     uint64_t address, const struct object *successor)
{
	struct displaced *displaced = displaced_entry(ledger, address);
	struct bucket *bucket = ledger->buckets->pdata[displaced->object.bucket];

	if (!bucket || displaced->object.address != address ||
	    displaced->object.info.domain != effect->info.domain)
		return false;
	if (successor &&
	    (time - displaced->time > LATE_FREE_WINDOW ||
	     (effect->tid == displaced->successor_tid && effect->info.cpu == successor->info.cpu)))
		return false;
	bucket->row.counters.unseen_frees -= bucket->weight;
	ledger_credit_free(bucket, &displaced->object, effect, time);
	displaced->object.bucket = 0;
	return true;
}
