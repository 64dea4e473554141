/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Writes slab events to one ring for each CPU. The rings are a plain mapped array, because the
 * kernel's own ring buffer takes a lock and disables interrupts for each record.
 */
#include "kernel.bpf.h"

#define RESERVE_ATTEMPTS 4
#define NO_ROOM (~0ULL)

/* The loader sets the sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct slot));
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct ring_state));
} states SEC(".maps");

/* One for each reader. They carry nothing, and only wake it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} doorbells SEC(".maps");

/* One for each allocating program, which never runs twice at once on a CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SLOT_BULK_ALLOC + 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, MAX_FRAMES * sizeof(__u64));
} stacks SEC(".maps");

/* An event on its way to the ring. */
struct event {
	struct ring_state *ring;
	struct task_struct *task;
	const __u64 *frames;
	__u64 site;
	__u64 requested;
	__u64 allocated;
	__u32 cpu;
	__u32 level;
	__u32 gfp;
	__u32 cache;
	__u32 depth;
	__u32 accounted;
	int node;
	enum slot_type type;
};

static __always_inline struct slot *slot_at(const struct event *event, __u64 position)
{
	__u32 index = event->cpu * config.ring_slots + (position & (config.ring_slots - 1));

	return bpf_map_lookup_elem(&slots, &index);
}

static __always_inline void ring_doorbell(__u32 cpu)
{
	__u32 reader = cpu / config.cpus_per_doorbell;
	void *doorbell = bpf_map_lookup_elem(&doorbells, &reader);

	if (doorbell)
		bpf_ringbuf_output(doorbell, &cpu, sizeof(cpu), BPF_RB_FORCE_WAKEUP);
}

/* Only an interrupt on this very CPU can compete for the head. */
static __always_inline __u64 reserve(const struct event *event, __u32 count)
{
	struct ring_state *ring = event->ring;

	for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
		__u64 head = READ_ONCE(ring->head);

		if (head + count - READ_ONCE(ring->tail) > config.ring_slots)
			break;
		if (__sync_val_compare_and_swap(&ring->head, head, head + count) != head)
			continue;
		/* Each time another quarter of the ring has been filled. */
		if ((head ^ (head + count)) >= config.ring_slots / 4)
			ring_doorbell(event->cpu);
		return head;
	}
	return NO_ROOM;
}

static __always_inline void commit(struct slot *slot, __u64 position)
{
#ifdef STORES_ARE_ORDERED
	asm volatile("" ::: "memory");
	READ_ONCE(slot->sequence) = position + 1;
#else
	__sync_lock_test_and_set(&slot->sequence, position + 1);
#endif
}

/* Copying a name for each event would be dear, so a ring is told a cache's name once. */
static __always_inline void name_cache(struct event *event, __u64 cache)
{
	__u64 name = (__u64)READ_MEMBER(struct kmem_cache, cache, name);
	__u64 identity = (name + (cache << 1)) * 0x9e3779b97f4a7c15ULL;
	__u64 *known;
	__u64 position;
	struct slot *slot;

	event->cache = identity >> 32;
	known = &event->ring->known_caches[event->cache % KNOWN_CACHES];
	if (*known == identity)
		return;
	position = reserve(event, 1);
	slot = slot_at(event, position);
	if (position == NO_ROOM || !slot)
		return;
	bpf_probe_read_kernel_str(slot->name, sizeof(slot->name), (void *)name);
	slot->cache = event->cache;
	slot->depth = 0;
	slot->type = SLOT_CACHE_NAME;
	commit(slot, position);
	*known = identity;
}

static __always_inline __u32 saturate(__u64 bytes)
{
	return bytes >> 32 ? ~0U : bytes;
}

static __always_inline void emit(const struct event *event, __u64 address)
{
	__u32 extra = (event->depth + FRAMES_PER_SLOT - 1) / FRAMES_PER_SLOT;
	__u64 position = reserve(event, 1 + extra);
	struct slot *slot = slot_at(event, position);

	if (position == NO_ROOM || !slot) {
		__sync_fetch_and_add(&event->ring->lost, 1);
		return;
	}
	/* Stamped after the reservation, so that the reader's watermark holds. */
	slot->time = bpf_ktime_get_ns();
	slot->address = address;
	slot->site = event->site;
	slot->cgroup = event->task->cgroups->dfl_cgrp->kn->id;
	slot->tid = event->task->pid;
	slot->pid = event->task->tgid;
	slot->requested = saturate(event->requested);
	slot->allocated = saturate(event->allocated);
	slot->gfp = event->gfp;
	slot->cache = event->cache;
	slot->node = event->node + 1;
	slot->flags = event->level | (event->accounted ? SLOT_ACCOUNTED : 0);
	slot->depth = event->depth;
	slot->type = event->type;
	for (__u32 i = 0; event->frames && i < extra && i < MAX_FRAMES / FRAMES_PER_SLOT; i++) {
		struct slot *more = slot_at(event, position + 1 + i);

		if (more)
			__builtin_memcpy(more->frames, event->frames + i * FRAMES_PER_SLOT,
					 sizeof(more->frames));
	}
	commit(slot, position);
}

static __always_inline bool begin(struct event *event, enum slot_type type, __u64 site)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring_state *ring = bpf_map_lookup_elem(&states, &cpu);
	struct task_struct *task = bpf_get_current_task_btf();

	if (!ring || !(type <= SLOT_BULK_ALLOC ? ring->allocs_on : ring->frees_on))
		return false;
	*event = (struct event){ ring, task, .site = site, .cpu = cpu, .node = -1, .type = type };
	event->level = current_level(task, &ring->preempt_count);
	return true;
}

static __always_inline bool is_selected(void)
{
	for (__u32 i = 0; i < config.n_selected && i < MAX_SELECTED_CGROUPS; i++)
		if (bpf_get_current_ancestor_cgroup_id(config.selected_levels[i]) ==
		    config.selected_ids[i])
			return true;
	return !config.n_selected;
}

static __always_inline bool begin_alloc(struct event *event, void *context, enum slot_type type,
					__u64 site)
{
	__u32 key = type;
	__u64 *frames;
	long size;

	if (!begin(event, type, site) ||
	    (event->level == LEVEL_TASK && event->task->tgid == config.own_pid) || !is_selected())
		return false;
	/* A bulk allocation has no call site but the one on its stack. */
	if (!config.stacks && type != SLOT_BULK_ALLOC)
		return true;
	frames = bpf_map_lookup_elem(&stacks, &key);
	if (frames) {
		size = bpf_get_stack(context, frames,
				     (config.stacks ? MAX_FRAMES : FRAMES_PER_SLOT) * sizeof(__u64),
				     0);
		event->frames = frames;
		event->depth = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	}
	return true;
}

static __always_inline void describe_object(struct event *event, __u64 cache, __u32 gfp)
{
	event->requested = READ_MEMBER(struct kmem_cache, cache, object_size);
	event->allocated = READ_MEMBER(struct kmem_cache, cache, size);
	event->gfp = gfp;
	event->accounted = (gfp & config.gfp_account) |
			   (READ_MEMBER(struct kmem_cache, cache, flags) & config.slab_account);
	name_cache(event, cache);
}

SEC("raw_tp/kmalloc")
int on_kmalloc(__u64 *arguments)
{
	struct event event;

	if (arguments[1] == ZERO_SIZE_POINTER ||
	    !begin_alloc(&event, arguments, SLOT_KMALLOC, arguments[0]))
		return 0;
	event.requested = arguments[2];
	event.allocated = arguments[3];
	event.gfp = arguments[4];
	event.node = arguments[5];
	emit(&event, arguments[1]);
	return 0;
}

SEC("raw_tp/kmem_cache_alloc")
int on_cache_alloc(__u64 *arguments)
{
	struct event event;

	if (!begin_alloc(&event, arguments, SLOT_CACHE_ALLOC, arguments[0]))
		return 0;
	describe_object(&event, arguments[2], arguments[3]);
	event.node = arguments[4];
	emit(&event, arguments[1]);
	return 0;
}

/*
 * The kernel skips a program that is already running on the CPU, so an interrupt that lands inside
 * one can drop a whole RCU batch of frees. A stand-in therefore runs after it on the same
 * tracepoint. An interrupt can have stopped only one of the two, and the stand-in records what the
 * first one has not marked as handled.
 */
static __always_inline void trace_cache_free(__u64 *arguments, bool stand_in)
{
	struct event event;
	__u64 address = arguments[1];

	if (!begin(&event, SLOT_CACHE_FREE, arguments[0]) ||
	    (stand_in && event.level == LEVEL_TASK))
		return;

	if (!stand_in) {
		event.ring->handled[event.level] = address;
	} else if (event.ring->handled[event.level] == address) {
		event.ring->handled[event.level] = 0;
		return;
	} else {
		__sync_fetch_and_add(&event.ring->rescued, 1);
	}
	name_cache(&event, arguments[2]);
	if (address > ZERO_SIZE_POINTER)
		emit(&event, address);
}

SEC("raw_tp/kfree")
int on_kfree(__u64 *arguments)
{
	struct event event;

	if (arguments[1] > ZERO_SIZE_POINTER && begin(&event, SLOT_KFREE, arguments[0]))
		emit(&event, arguments[1]);
	return 0;
}

SEC("raw_tp/kmem_cache_free")
int on_cache_free(__u64 *arguments)
{
	trace_cache_free(arguments, false);
	return 0;
}

SEC("raw_tp/kmem_cache_free")
int stand_in_cache_free(__u64 *arguments)
{
	trace_cache_free(arguments, true);
	return 0;
}

/* The rest hooks functions that fire no tracepoint. The loader names them. */

struct bulk {
	struct event event;
	__u64 objects;
};

static long emit_object(__u32 index, struct bulk *bulk)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address),
			      (void *)(bulk->objects + index * sizeof(address)));
	if (address > ZERO_SIZE_POINTER)
		emit(&bulk->event, address);
	return 0;
}

SEC("fexit")
int hook_bulk_alloc(__u64 *arguments)
{
	struct bulk bulk = {};
	__u64 cache = 0;

	if (!begin_alloc(&bulk.event, arguments, SLOT_BULK_ALLOC, 0))
		return 0;
	bpf_get_func_arg(arguments, 0, &cache);
	describe_object(&bulk.event, cache, arguments[1]);
	bpf_get_func_arg(arguments, 3, &bulk.objects);
	bpf_loop(bulk_allocated(arguments), emit_object, &bulk, 0);
	return 0;
}

SEC("fentry")
int hook_bulk_free(__u64 *arguments)
{
	struct bulk bulk = {};

	if (!begin(&bulk.event, SLOT_BULK_FREE, 0))
		return 0;
	bpf_get_func_arg(arguments, 2, &bulk.objects);
	bpf_loop(arguments[1], emit_object, &bulk, 0);
	return 0;
}

SEC("fentry")
int hook_rcu_free(__u64 *arguments)
{
	__u64 head = 0;
	__u64 object = 0;
	struct event event;

	bpf_get_func_arg(arguments, 0, &head);
	bpf_get_func_arg(arguments, 1, &object);
	/* Linux 6.1 passes the offset of the rcu_head in place of the object. */
	if (head && object < 4096)
		object = head - object;
	if (begin(&event, SLOT_RCU_FREE, 0))
		emit(&event, object);
	return 0;
}
