/* SPDX-License-Identifier: MIT */
/*
 * The ledger pairs each free with its allocation, by domain and address, and credits it to the
 * allocation's bucket, whoever does the freeing.
 *
 * It relies on events coming in order of time, and keeps three invariants. An address holds at most
 * one object in a domain: a second allocation there proves that the first was freed unseen. A
 * bucket's live counters, and its gauges, are the sums over the objects that name it, because only
 * ledger_hold() and ledger_release() change them. And every allocation in a paired domain ends up
 * as exactly one of freed, freed unseen, and live, unless it is a sample that was culled.
 *
 * Where only the end matters, the second invariant waits for ledger_count_holdings().
 */
#pragma once

#include "ledger/bucket.h"
#include "ledger/objects.h"

enum quirk {
	QUIRK_NONE,
	/* Some kernels announce a large kmalloc twice, first from inside the allocator. */
	QUIRK_MAY_REPEAT,    /* this may be either announcement */
	QUIRK_MAY_BE_REPEAT, /* this can only be the second */
	QUIRK_LATE_FREE, /* announced after the release, so the next allocation may come first */
	QUIRK_DEFERRED_FREE, /* handed to RCU: the real free may be announced as well */
};

/* What all events of one shape do to the ledger. */
struct effect {
	struct bucket *bucket; /* NULL for a free */
	uint64_t requested;    /* these two are weighted */
	uint64_t allocated;
	uint64_t request; /* of the one object */
	uint64_t site;
	uint32_t tid;
	uint32_t label;
	struct object_info info; /* of a free, only the CPU and the domain count */
	uint8_t kind;		 /* enum kmem_kind */
	uint8_t quirk;		 /* enum quirk */
	bool paired;
};

/* The entries of each table of recent history. A collision forgets the older one. */
#define LEDGER_HISTORY 1024

struct ledger {
	struct objects objects;
	GPtrArray *buckets;   /* by index; not owned */
	uint32_t max_objects; /* past this, old ones are evicted; 0 is no limit */
	uint32_t eviction_hand;
	bool defers_holdings; /* which saves a third of the work, and gives no peaks */
	/* What a memory cgroup pays beyond an object's size. */
	uint8_t charge_overhead[LIMIT_DOMAINS];

	/* These end up in struct event_counts. */
	uint64_t older_frees[LIMIT_DOMAINS];
	uint64_t duplicates;
	uint64_t evicted;

	/* By task: its last large kmalloc. */
	struct large_kmalloc {
		struct effect effect;
		uint64_t address;
		uint64_t time;
		uint64_t peaks[N_GAUGES]; /* before it */
	} large[LEDGER_HISTORY];
	/* By address: an object whose address was allocated again before its free came. */
	struct displaced {
		struct object object;
		uint64_t time;
		uint32_t successor_tid;
	} displaced[LEDGER_HISTORY];
};

/* The rare cases of ledger_apply(), which is in pairing.h. */
void ledger_retire_unseen(struct ledger *ledger, uint32_t *link, const struct effect *successor,
			  uint64_t time);
void ledger_evict(struct ledger *ledger);
void ledger_undo_repeat(struct ledger *ledger, const struct effect *effect, uint64_t time,
			uint64_t address);
bool ledger_settle_late_free(struct ledger *ledger, const struct effect *effect, uint64_t time,
			     uint64_t address, const struct object *successor);

/* A cgroup has begun to pay for @object, which moves to @target as if it had been allocated there.
 */
void ledger_charge_late(struct ledger *ledger, struct object *object, struct bucket *target,
			uint64_t time);

/* Ends defers_holdings, if it was set, by adding up the objects that are live. */
void ledger_count_holdings(struct ledger *ledger);

/* Nothing is live after this, and nothing counts as freed for it. */
void ledger_forget_objects(struct ledger *ledger);

/* Must be called before a bucket that holds nothing is freed. */
void ledger_forget_history(struct ledger *ledger);

/* The steps that the rare cases share with ledger_apply(). */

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
