/* SPDX-License-Identifier: MIT */
#include "ledger/post.h"

#include "base/units.h"

/* The two announcements of one kmalloc are a few instructions apart, unless the task is preempted.
 */
#define REPEAT_WINDOW SECOND
/* A late free that comes later than this is taken for the next owner's, until that one's comes. */
#define LATE_FREE_WINDOW MILLISECOND

struct ledger *ledger_new(GPtrArray *accounts)
{
	struct ledger *ledger = g_new0(struct ledger, 1);

	objects_init(&ledger->objects);
	ledger->accounts = accounts;
	return ledger;
}

void ledger_free(struct ledger *ledger)
{
	if (!ledger)
		return;
	objects_clear(&ledger->objects);
	g_free(ledger);
}

void ledger_forget_history(struct ledger *ledger)
{
	memset(ledger->large, 0, sizeof(ledger->large));
	memset(ledger->displaced, 0, sizeof(ledger->displaced));
}

static struct displaced *displaced_slot(struct ledger *ledger, uint64_t address)
{
	return &ledger->displaced[(address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % LEDGER_MEMORIES];
}

/* Retires the object at an address that is being allocated again: its free was not traced. */
void ledger_retire_unseen(struct ledger *ledger, uint32_t *link, const struct posting *successor,
			  uint64_t time)
{
	const struct object *object = &ledger->objects.pool[*link];

	if (object->account) {
		ledger_release(ledger, object)->counters.unseen_frees++;
		*displaced_slot(ledger, object->address) =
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
	} while (!object->traits.in_use);
	if (object->account) {
		ledger_release(ledger, object)->counters.unseen_frees++;
		ledger->evicted++;
	}
	objects_remove(objects, objects_find(objects, object->traits.domain, object->address));
}

/* The first announcement names a caller inside the allocator, and the second the real one. */
void ledger_undo_repeat(struct ledger *ledger, const struct posting *posting, uint64_t time,
			uint64_t address)
{
	struct large_kmalloc *last = &ledger->large[posting->tid % LEDGER_MEMORIES];
	struct large_kmalloc first = *last;
	uint32_t *link = objects_find(&ledger->objects, posting->traits.domain, address);
	const struct object *object = &ledger->objects.pool[*link];
	bool held = posting->kind == KMEM_ALLOC && posting->paired;
	struct counters *counters;

	*last = (struct large_kmalloc){ *posting, address, time };
	for (size_t level = 0; level < N_GAUGES; level++)
		last->peaks[level] = posting->account->gauges[level]->peak;
	if (!first.posting.account || first.posting.quirk != QUIRK_MAY_REPEAT ||
	    first.posting.tid != posting->tid || first.address != address ||
	    first.posting.kind != posting->kind || first.posting.requested != posting->requested ||
	    first.posting.site == posting->site || time - first.time > REPEAT_WINDOW ||
	    (held && (!object->account || object->time != first.time)))
		return;
	last->posting.account = NULL;
	ledger->duplicates++;
	counters = &first.posting.account->counters;
	if (posting->kind == KMEM_FAILURE) {
		counters->failed--;
		return;
	}
	counters->allocs--;
	counters->bytes_req -= first.posting.requested;
	counters->bytes_alloc -= first.posting.allocated;
	if (!held)
		return;
	ledger_release(ledger, object);
	objects_remove(&ledger->objects, link);
	for (size_t level = 0; level < N_GAUGES; level++) {
		struct gauge *gauge = first.posting.account->gauges[level];

		if (gauge != posting->account->gauges[level])
			gauge->peak = MAX(first.peaks[level], gauge->bytes);
	}
}

/* Alloc, alloc, free is a legal order on old kernels, and the free then belongs to the first. */
bool ledger_settle_late_free(struct ledger *ledger, const struct posting *posting, uint64_t time,
			     uint64_t address, const struct object *successor)
{
	struct displaced *displaced = displaced_slot(ledger, address);
	struct account *account = ledger->accounts->pdata[displaced->object.account];

	if (!account || displaced->object.address != address ||
	    displaced->object.traits.domain != posting->traits.domain)
		return false;
	if (successor && (time - displaced->time > LATE_FREE_WINDOW ||
			  (posting->tid == displaced->successor_tid &&
			   posting->traits.cpu == successor->traits.cpu)))
		return false;
	account->counters.unseen_frees--;
	ledger_credit_free(account, &displaced->object, posting, time);
	displaced->object.account = 0;
	return true;
}
