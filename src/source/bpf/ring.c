/* SPDX-License-Identifier: MIT */
#include "source/bpf/ring.h"

#include <unistd.h>

#include "base/units.h"
#include "host/files.h"
#include "model/builder.h"
#include "slab.h"

/* Room is given back in steps of this, and not only when a drain ends. */
#define RELEASE_SLOTS 4096
#define PREFETCH_SLOTS 32
/* For clocks that differ a little between CPUs. */
#define SKEW MILLISECOND
#define TIME_GRAIN 16 /* nanoseconds */
#define LAST_WAIT (500 * MILLISECOND)
/* The labels of kmallocs up to this size are kept in a table. Larger ones are rare. */
#define LARGEST_COMMON_SIZE 8192
#define RECENT_BITS 8
/* With its stack, its extras, its cache's name and whether its address is NULL, these make a shape.
 */
#define SHAPE_START offsetof(struct slot, site)
#define SHAPE_SIZE (offsetof(struct slot, sequence) - SHAPE_START)

G_STATIC_ASSERT(sizeof(struct slot) == 64 && offsetof(struct slot, cache) == CACHE_NAME_SIZE);
G_STATIC_ASSERT(sizeof(struct ring_state) % 64 == 0);
G_STATIC_ASSERT((int)LEVEL_NMI == (int)CONTEXT_NMI && NAMESPACES_PER_SLOT == N_NAMESPACES);

/*
 * Most slots repeat a recent one, and comparing bytes is cheaper than making and finding a shape.
 */
struct recent {
	uint8_t bytes[SHAPE_SIZE];
	uint32_t stack;
	uint64_t payer;
	uint32_t thinning;
	bool failed;
	uint32_t names_learned;
	struct shape_mark mark;
};

struct slot_ring {
	struct recent recent[1U << RECENT_BITS];
	struct slot_ring_setup setup;
	struct builder *builder;
	uint64_t watermark;
	uint64_t lost;
	uint32_t names_learned;
	struct {
		uint32_t token;
		uint32_t label;
	} caches[KNOWN_CACHES];
	uint32_t size_classes[LARGEST_COMMON_SIZE / 8 + 1];
};

struct slot_ring *slot_ring_new(const struct slot_ring_setup *setup)
{
	struct slot_ring *ring = g_new0(struct slot_ring, 1);

	ring->setup = *setup;
	ring->builder = builder_new(setup->cpu, setup->sink);
	return ring;
}

void slot_ring_free(struct slot_ring *ring)
{
	if (!ring)
		return;
	builder_free(ring->builder);
	g_free(ring);
}

static const struct slot *slot_at(const struct slot_ring *ring, uint64_t position)
{
	return &ring->setup.slots[position & (ring->setup.n_slots - 1)];
}

static void learn_cache(struct slot_ring *ring, const struct slot *slot)
{
	char name[CACHE_NAME_SIZE + 1] = { 0 };

	memcpy(name, slot->name, CACHE_NAME_SIZE);
	ring->names_learned++;
	ring->caches[slot->cache % KNOWN_CACHES].token = slot->cache;
	ring->caches[slot->cache % KNOWN_CACHES].label =
		intern_label(ring->setup.interned, name, 0);
}

static void learn_namespaces(const struct slot_ring *ring, const struct slot *slot)
{
	uint64_t inodes[N_NAMESPACES];

	for (size_t i = 0; i < N_NAMESPACES; i++)
		inodes[i] = slot->task.namespaces[i];
	sink_note(ring->setup.sink, NOTE(NOTE_NAMESPACES, task, slot->task.time, slot->task.pid,
					 slot->task.tid, .ns_device = ring->setup.namespace_device,
					 .n_namespaces = N_NAMESPACES, .namespaces = inodes));
}

static uint32_t size_class_of(const struct slot_ring *ring, const struct slot *slot)
{
	return intern_label(ring->setup.interned, slab_size_class(slot->allocated, getpagesize()),
			    0);
}

static uint32_t label_of(struct slot_ring *ring, const struct slot *slot)
{
	uint32_t *label;

	if (slot->type != SLOT_KMALLOC)
		return ring->caches[slot->cache % KNOWN_CACHES].token == slot->cache ?
			       ring->caches[slot->cache % KNOWN_CACHES].label :
			       0;
	if (slot->allocated > LARGEST_COMMON_SIZE)
		return size_class_of(ring, slot);
	label = &ring->size_classes[slot->allocated / 8];
	if (G_UNLIKELY(!*label))
		*label = size_class_of(ring, slot);
	return *label;
}

static uint32_t stack_of(const struct slot_ring *ring, uint64_t position, unsigned int depth)
{
	uint64_t frames[UINT8_MAX + FRAMES_PER_SLOT];

	for (unsigned int i = 0; i < depth; i += FRAMES_PER_SLOT)
		memcpy(&frames[i], slot_at(ring, ++position)->frames,
		       FRAMES_PER_SLOT * sizeof(uint64_t));
	return intern_stack(ring->setup.interned, frames, depth);
}

static unsigned int stack_slots(const struct slot *slot)
{
	return (slot->depth + FRAMES_PER_SLOT - 1) / FRAMES_PER_SLOT;
}

static bool has_extras(const struct slot *slot)
{
	return slot->type < N_EVENT_SLOTS && (slot->flags & SLOT_HAS_EXTRAS);
}

static enum kmem_kind kind_of(const struct slot *slot)
{
	if (SLOT_ALLOCATES(slot->type))
		return slot->address ? KMEM_ALLOC : KMEM_FAILURE;
	return slot->type == SLOT_CHARGE ? KMEM_OTHER : KMEM_FREE;
}

static enum kmem_charge charge_of(const struct slot *slot)
{
	if (slot->type == SLOT_KMALLOC || slot->type == SLOT_PERCPU_ALLOC)
		return KMEM_CHARGE_BY_GFP;
	if (kind_of(slot) == KMEM_FREE)
		return KMEM_CHARGE_UNKNOWN;
	return slot->flags & SLOT_ACCOUNTED ? KMEM_CHARGE_YES : KMEM_CHARGE_NO;
}

/* These two do as plugins/page.c and plugins/percpu.c do. */
static void describe_block(const struct slot_ring *ring, const struct slot *slot,
			   struct shape *shape)
{
	static const char *const migrate_types[] = { "unmovable", "movable", "reclaimable",
						     "other" };
	const char *label = migrate_types[MIN(slot->cache, G_N_ELEMENTS(migrate_types) - 1)];

	shape->attributes[0] = slot->allocated;
	shape->attributes[1] = slot->cache;
	shape->requested = shape->allocated = (uint64_t)getpagesize() << slot->allocated;
	shape->label = slot->type == SLOT_PAGE_FREE ?
			       0 :
			       intern_label(ring->setup.interned, label, slot->cache);
	/* User pages are charged later, out of sight. A sample has none of them. */
	if (!ring->setup.types->sampled)
		shape->charge = KMEM_CHARGE_UNKNOWN;
}

static void describe_percpu(const struct slot_ring *ring, const struct slot *slot,
			    struct shape *shape)
{
	shape->attributes[0] = slot->requested;
	shape->requested = slot->allocated;
	shape->label = intern_label(ring->setup.interned, "percpu", slot->type);
}

/*
 * Reading the clock takes longer than TIME_GRAIN, so what is finer is noise, and would fill a third
 * of the file. Rounding up keeps an event behind the news of its task.
 */
static uint64_t time_of(const struct slot *slot)
{
	return (slot->time + TIME_GRAIN - 1) / TIME_GRAIN * TIME_GRAIN;
}

static bool is_block(const struct slot *slot)
{
	return slot->type == SLOT_PAGE_ALLOC || slot->type == SLOT_PAGE_FREE;
}

/* A block's is its physical address, except in a sample, which only needs to tell blocks apart. */
static uint64_t address_of(const struct slot_ring *ring, const struct slot *slot)
{
	const struct event_types *types = ring->setup.types;

	if (G_LIKELY(!is_block(slot)) || types->sampled)
		return slot->address;
	return (slot->address ? (slot->address - types->page_array) / types->page_struct_size :
				UINT64_MAX) *
	       getpagesize();
}

G_GNUC_NO_INLINE static struct shape_mark add_shape(struct slot_ring *ring, const struct slot *slot,
						    const struct recent *recent)
{
	struct shape shape = {
		.site = slot->site,
		.cgroup = CGROUP_KEY_ID(slot->cgroup),
		.gfp = slot->gfp,
		.requested = slot->requested,
		.allocated = slot->allocated,
		.pid = slot->pid,
		.tid = slot->tid,
		.label = label_of(ring, slot),
		.stack = recent->stack,
		.node = slot->node - 1,
		.type = ring->setup.types->of_slot[slot->type],
		.kind = kind_of(slot),
		.context = slot->flags & SLOT_CONTEXT_MASK,
		.charge = charge_of(slot),
		.payer = CGROUP_KEY(ring->setup.memory_hierarchy, recent->payer),
		.thinning = recent->thinning,
	};

	if (is_block(slot))
		describe_block(ring, slot, &shape);
	else if (slot->type == SLOT_PERCPU_ALLOC)
		describe_percpu(ring, slot, &shape);
	return builder_add(ring->builder, time_of(slot), address_of(ring, slot), &shape);
}

static void add_event(struct slot_ring *ring, const struct slot *slot, uint64_t position)
{
	const uint8_t *bytes = (const uint8_t *)slot + SHAPE_START;
	uint32_t stack = slot->depth ? stack_of(ring, position, slot->depth) : 0;
	const struct slot *last =
		has_extras(slot) ? slot_at(ring, position + 1 + stack_slots(slot)) : NULL;
	uint64_t payer = last ? last->extras.payer : 0;
	uint32_t thinning = last ? last->extras.thinning : 0;
	uint64_t mixed = slot->site ^ ((uint64_t)(slot->cache + slot->requested + stack) << 24);
	struct recent *recent =
		&ring->recent[mixed * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];

	if (G_LIKELY(memcmp(recent->bytes, bytes, SHAPE_SIZE) == 0 &&
		     recent->names_learned == ring->names_learned && recent->stack == stack &&
		     recent->payer == payer && recent->thinning == thinning &&
		     recent->failed == !slot->address &&
		     builder_repeat(ring->builder, time_of(slot), address_of(ring, slot),
				    recent->mark)))
		return;
	memcpy(recent->bytes, bytes, SHAPE_SIZE);
	recent->names_learned = ring->names_learned;
	recent->stack = stack;
	recent->payer = payer;
	recent->thinning = thinning;
	recent->failed = !slot->address;
	recent->mark = add_shape(ring, slot, recent);
}

/* False if it stopped at a slot that is reserved and not yet written. */
static bool drain_to(struct slot_ring *ring, uint64_t head)
{
	struct ring_state *state = ring->setup.state;
	uint64_t released = state->tail;
	uint64_t tail = released;

	while (tail < head) {
		const struct slot *slot = slot_at(ring, tail);

		if (__atomic_load_n(&slot->sequence, __ATOMIC_ACQUIRE) != (uint32_t)(tail + 1))
			break;
		__builtin_prefetch(slot_at(ring, tail + PREFETCH_SLOTS));
		if (G_LIKELY(slot->type < N_EVENT_SLOTS))
			add_event(ring, slot, tail);
		else if (slot->type == SLOT_CACHE_NAME)
			learn_cache(ring, slot);
		else
			learn_namespaces(ring, slot);
		tail += 1 + stack_slots(slot) + has_extras(slot);
		if (tail - released >= RELEASE_SLOTS)
			__atomic_store_n(&state->tail, released = tail, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&state->tail, tail, __ATOMIC_RELEASE);
	return tail >= head;
}

uint64_t slot_ring_drain(struct slot_ring *ring, bool last)
{
	/*
	 * A slot is stamped after it is reserved, so those beyond this head are younger than now.
	 */
	uint64_t now = host_now();
	uint64_t head = __atomic_load_n(&ring->setup.state->head, __ATOMIC_SEQ_CST);

	while (!drain_to(ring, head)) {
		if (!last || host_now() > now + LAST_WAIT)
			return ring->watermark;
		g_usleep(1000);
	}
	ring->watermark = now - SKEW;
	return ring->watermark;
}

void slot_ring_flush(struct slot_ring *ring)
{
	uint64_t lost = __atomic_load_n(&ring->setup.state->lost, __ATOMIC_RELAXED);

	builder_flush(ring->builder);
	if (lost > ring->lost)
		sink_note(ring->setup.sink,
			  NOTE(NOTE_LOSS, loss, ring->setup.cpu, LOSS_RING_FULL, lost));
	ring->lost = lost;
}
