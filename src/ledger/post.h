/* SPDX-License-Identifier: MIT */
/* What the ledger does for each event. It is inline: a call would add a fifth to its cost. */
#pragma once

#include "ledger/ledger.h"

static inline uint64_t ledger_charge_of(const struct ledger *ledger, struct traits traits)
{
	return traits.charge == KMEM_CHARGE_YES ?
		       (uint64_t)traits.bytes + ledger->charge_overhead[traits.domain] :
		       0;
}

static inline void ledger_hold(const struct ledger *ledger, struct account *account,
			       struct traits traits)
{
	account->counters.live_bytes += traits.bytes;
	account->counters.charged_bytes += ledger_charge_of(ledger, traits);
	account->counters.charge_unknown += traits.charge == KMEM_CHARGE_UNKNOWN;
#pragma GCC unroll 3
	for (size_t level = 0; level < N_GAUGES; level++) {
		struct gauge *gauge = account->gauges[level];

		gauge->bytes += traits.bytes;
		if (G_UNLIKELY(gauge->bytes > gauge->peak))
			gauge->peak = gauge->bytes;
	}
}

/* Returns the account that held the object. */
static inline struct account *ledger_release(const struct ledger *ledger,
					     const struct object *object)
{
	struct account *account = ledger->accounts->pdata[object->account];
	struct traits traits = object->traits;

	account->counters.live_bytes -= traits.bytes;
	account->counters.charged_bytes -= ledger_charge_of(ledger, traits);
	account->counters.charge_unknown -= traits.charge == KMEM_CHARGE_UNKNOWN;
#pragma GCC unroll 3
	for (size_t level = 0; level < N_GAUGES; level++)
		account->gauges[level]->bytes -= traits.bytes;
	return account;
}

static inline void ledger_credit_free(struct account *account, const struct object *object,
				      const struct posting *free, uint64_t time)
{
	account->counters.frees++;
	account->counters.pingpong += object->traits.cpu != free->traits.cpu;
	account->counters.lifetimes += (double)(time - MIN(time, object->time));
	if (free->label && G_UNLIKELY(free->label != account->freed_label))
		account->freed_label = account->freed_label ? SEVERAL_LABELS : free->label;
}

static inline __attribute__((always_inline)) void ledger_remember(struct ledger *ledger,
								  const struct posting *posting,
								  uint64_t time, uint64_t address)
{
	struct object *object;

	if (G_UNLIKELY(ledger->max_objects && ledger->objects.count >= ledger->max_objects))
		ledger_evict(ledger);
	object = objects_add(&ledger->objects, address);
	object->time = time;
	object->traits = posting->traits;
	object->account = posting->account ? posting->account->index : 0;
}

static inline void ledger_post_alloc(struct ledger *ledger, const struct posting *posting,
				     uint64_t time, uint64_t address)
{
	struct account *account = posting->account;
	uint32_t *link;

	account->counters.allocs++;
	account->counters.bytes_req += posting->requested;
	account->counters.bytes_alloc += posting->allocated;
	if (!posting->paired)
		return;
	link = objects_find(&ledger->objects, posting->traits.domain, address);
	if (G_UNLIKELY(*link))
		ledger_retire_unseen(ledger, link, posting, time);
	ledger_remember(ledger, posting, time, address);
	ledger_hold(ledger, account, posting->traits);
}

static inline void ledger_post_free(struct ledger *ledger, const struct posting *posting,
				    uint64_t time, uint64_t address)
{
	uint32_t *link = objects_find(&ledger->objects, posting->traits.domain, address);
	struct object *object = *link ? &ledger->objects.pool[*link] : NULL;

	if (G_UNLIKELY(posting->quirk == QUIRK_LATE_FREE) &&
	    ledger_settle_late_free(ledger, posting, time, address, object))
		return;
	if (!object) {
		ledger->older_frees[posting->traits.domain]++;
		if (posting->quirk == QUIRK_DEFERRED_FREE)
			ledger_remember(ledger, posting, time, address);
		return;
	}
	if (object->account)
		ledger_credit_free(ledger_release(ledger, object), object, posting, time);
	if (G_UNLIKELY(posting->quirk == QUIRK_DEFERRED_FREE))
		object->account = 0;
	else
		objects_remove(&ledger->objects, link);
}

/* Events must come in order of time. */
static inline void ledger_post(struct ledger *ledger, const struct posting *posting, uint64_t time,
			       uint64_t address)
{
	if (G_UNLIKELY(posting->quirk == QUIRK_MAY_REPEAT || posting->quirk == QUIRK_MAY_BE_REPEAT))
		ledger_undo_repeat(ledger, posting, time, address);
	if (posting->kind == KMEM_ALLOC)
		ledger_post_alloc(ledger, posting, time, address);
	else if (posting->kind == KMEM_FREE && posting->paired)
		ledger_post_free(ledger, posting, time, address);
	else if (posting->kind == KMEM_FAILURE)
		posting->account->counters.failed++;
	else if (posting->kind == KMEM_OTHER)
		posting->account->counters.events++;
}
