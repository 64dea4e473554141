/* SPDX-License-Identifier: MIT */
#include "analysis/ledger.h"

#include "model/units.h"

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

static inline uint64_t charge_of(const struct ledger *ledger, struct traits traits)
{
	return traits.charge == KMEM_CHARGE_YES ?
		       (uint64_t)traits.bytes + ledger->charge_overhead[traits.domain] :
		       0;
}

static inline void hold(const struct ledger *ledger, struct account *account, struct traits traits)
{
	account->counters.live_bytes += traits.bytes;
	account->counters.charged_bytes += charge_of(ledger, traits);
	account->counters.charge_unknown += traits.charge == KMEM_CHARGE_UNKNOWN;
	for (size_t level = 0; level < N_GAUGES; level++) {
		struct gauge *gauge = account->gauges[level];

		gauge->bytes += traits.bytes;
		if (G_UNLIKELY(gauge->bytes > gauge->peak))
			gauge->peak = gauge->bytes;
	}
}

/* Returns the account that held the object. */
static inline struct account *release(const struct ledger *ledger, const struct object *object)
{
	struct account *account = ledger->accounts->pdata[object->account];
	struct traits traits = object->traits;

	account->counters.live_bytes -= traits.bytes;
	account->counters.charged_bytes -= charge_of(ledger, traits);
	account->counters.charge_unknown -= traits.charge == KMEM_CHARGE_UNKNOWN;
	for (size_t level = 0; level < N_GAUGES; level++)
		account->gauges[level]->bytes -= traits.bytes;
	return account;
}

static inline void credit_free(struct account *account, const struct object *object,
			       const struct posting *free, uint64_t time)
{
	account->counters.frees++;
	account->counters.pingpong += object->traits.cpu != free->traits.cpu;
	account->counters.lifetimes += (double)(time - MIN(time, object->time));
	if (free->label && G_UNLIKELY(free->label != account->freed_label))
		account->freed_label = account->freed_label ? SEVERAL_LABELS : free->label;
}

static struct displaced *displaced_slot(struct ledger *ledger, uint64_t address)
{
	return &ledger->displaced[(address * UINT64_C(0x9e3779b97f4a7c15) >> 40) % LEDGER_MEMORIES];
}

/* Retires the object at an address that is being allocated again: its free was not traced. */
G_GNUC_NO_INLINE static void retire_unseen(struct ledger *ledger, uint32_t *link,
					   const struct posting *successor, uint64_t time)
{
	const struct object *object = &ledger->objects.pool[*link];

	if (object->account) {
		release(ledger, object)->counters.unseen_frees++;
		*displaced_slot(ledger, object->address) =
			(struct displaced){ *object, time, successor->tid };
	}
	objects_remove(&ledger->objects, link);
}

/* The pool is swept in a circle, which takes the objects roughly from the oldest on. */
G_GNUC_NO_INLINE static void evict(struct ledger *ledger)
{
	struct objects *objects = &ledger->objects;
	const struct object *object;

	do {
		ledger->eviction_hand = ledger->eviction_hand % (objects->n_pool - 1) + 1;
		object = &objects->pool[ledger->eviction_hand];
	} while (!object->traits.in_use);
	if (object->account) {
		release(ledger, object)->counters.unseen_frees++;
		ledger->evicted++;
	}
	objects_remove(objects, objects_find(objects, object->traits.domain, object->address));
}

static inline __attribute__((always_inline)) void
remember(struct ledger *ledger, const struct posting *posting, uint64_t time, uint64_t address)
{
	struct object *object;

	if (G_UNLIKELY(ledger->max_objects && ledger->objects.count >= ledger->max_objects))
		evict(ledger);
	object = objects_add(&ledger->objects, address);
	object->time = time;
	object->traits = posting->traits;
	object->account = posting->account ? posting->account->index : 0;
}

/* The first announcement names a caller inside the allocator, and the second the real one. */
G_GNUC_NO_INLINE static void undo_first_announcement(struct ledger *ledger,
						     const struct posting *posting, uint64_t time,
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
	if (!first.posting.account || first.posting.tid != posting->tid ||
	    first.address != address || first.posting.kind != posting->kind ||
	    first.posting.requested != posting->requested || first.posting.site == posting->site ||
	    time - first.time > REPEAT_WINDOW ||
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
	release(ledger, object);
	objects_remove(&ledger->objects, link);
	for (size_t level = 0; level < N_GAUGES; level++) {
		struct gauge *gauge = first.posting.account->gauges[level];

		if (gauge != posting->account->gauges[level])
			gauge->peak = MAX(first.peaks[level], gauge->bytes);
	}
}

static inline void post_alloc(struct ledger *ledger, const struct posting *posting, uint64_t time,
			      uint64_t address)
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
		retire_unseen(ledger, link, posting, time);
	remember(ledger, posting, time, address);
	hold(ledger, account, posting->traits);
}

/* Alloc, alloc, free is a legal order on old kernels, and the free then belongs to the first. */
G_GNUC_NO_INLINE static bool settle_late_free(struct ledger *ledger, const struct posting *posting,
					      uint64_t time, uint64_t address,
					      const struct object *successor)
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
	credit_free(account, &displaced->object, posting, time);
	displaced->object.account = 0;
	return true;
}

static inline void post_free(struct ledger *ledger, const struct posting *posting, uint64_t time,
			     uint64_t address)
{
	uint32_t *link = objects_find(&ledger->objects, posting->traits.domain, address);
	struct object *object = *link ? &ledger->objects.pool[*link] : NULL;

	if (G_UNLIKELY(posting->quirk == QUIRK_LATE_FREE) &&
	    settle_late_free(ledger, posting, time, address, object))
		return;
	if (!object) {
		ledger->older_frees[posting->traits.domain]++;
		if (posting->quirk == QUIRK_DEFERRED_FREE)
			remember(ledger, posting, time, address);
		return;
	}
	if (object->account)
		credit_free(release(ledger, object), object, posting, time);
	if (G_UNLIKELY(posting->quirk == QUIRK_DEFERRED_FREE))
		object->account = 0;
	else
		objects_remove(&ledger->objects, link);
}

void ledger_post(struct ledger *ledger, const struct posting *posting, uint64_t time,
		 uint64_t address)
{
	if (G_UNLIKELY(posting->quirk == QUIRK_MAY_REPEAT))
		undo_first_announcement(ledger, posting, time, address);
	if (posting->kind == KMEM_ALLOC)
		post_alloc(ledger, posting, time, address);
	else if (posting->kind == KMEM_FREE && posting->paired)
		post_free(ledger, posting, time, address);
	else if (posting->kind == KMEM_FAILURE)
		posting->account->counters.failed++;
	else if (posting->kind == KMEM_OTHER)
		posting->account->counters.events++;
}
