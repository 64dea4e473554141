/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Writes slab events to one ring for each CPU. The rings are a plain mapped array, because the
 * kernel's own ring buffer takes a lock and disables interrupts for each record.
 *
 * Only programs on a ring's own CPU write to it, but one may interrupt or preempt another. A writer
 * reserves slots by moving the head, then reads the clock, fills the slots, and last stores the
 * first one's sequence number. The reader stops at a slot that lacks its number, and frees slots by
 * moving the tail. So once it has reached the head that it read at some time, no older event can
 * follow, which is its watermark. An event that finds no room is counted as lost.
 */
#include "namespaces.bpf.h"
#include "payer.bpf.h"
#include "stand_ins.bpf.h"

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

/* New cgroups that kmem has found not to be selected. Forgetting one only costs time. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(__u8));
} rejected_cgroups SEC(".maps");

/* One for each copy of an allocating program, which never runs twice at once on a CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, (SLOT_BULK_ALLOC + 1) * N_COPIES);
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
	__u64 payer;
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
	/* As a number, because from Linux 7.2 the verifier refuses to hash a pointer. */
	__u64 name = read_u64(cache + bpf_core_field_offset(struct kmem_cache, name));
	__u64 identity = (name + (cache << 1)) * HASH_MULTIPLIER;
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

/* Tells the ring a task's namespaces before its first allocation there, and after a change. */
static __always_inline void announce_namespaces(const struct event *event)
{
	struct task_struct *task = event->task;
	const struct known_task now = { task->start_time, (__u64)task->nsproxy,
					(__u64)task->real_cred, task->pid };
	struct known_task *known = &event->ring->known_tasks[now.tid % KNOWN_TASKS];
	__u64 position;
	struct slot *slot;

	/* A task that is exiting has let go of its namespaces, and still counts under them. */
	if (!now.nsproxy || (known->start_time == now.start_time && known->nsproxy == now.nsproxy &&
			     known->credentials == now.credentials && known->tid == now.tid))
		return;
	position = reserve(event, 1);
	slot = slot_at(event, position);
	if (position == NO_ROOM || !slot)
		return;
	slot->task.time = bpf_ktime_get_ns();
	slot->task.tid = task->pid;
	slot->task.pid = task->tgid;
	read_namespaces(task, slot->task.namespaces);
	slot->depth = 0;
	slot->type = SLOT_NAMESPACES;
	commit(slot, position);
	*known = now;
}

static __always_inline void copy_frames(const struct event *event, __u64 position, __u32 n_slots)
{
	for (__u32 i = 0; i < MAX_FRAMES / FRAMES_PER_SLOT; i++) {
		__u64 index = i;
		struct slot *slot;

		/*
		 * Else clang 18 and later merge the two bounds, and the verifier loses the
		 * constant.
		 */
		barrier_var(index);
		if (index >= n_slots)
			break;
		slot = slot_at(event, position + i);
		if (slot)
			__builtin_memcpy(slot->frames, event->frames + i * FRAMES_PER_SLOT,
					 sizeof(slot->frames));
	}
}

static __always_inline __u32 saturate(__u64 bytes)
{
	return bytes >> 32 ? ~0U : bytes;
}

static __always_inline void emit(const struct event *event, __u64 address)
{
	__u32 extra = (event->depth + FRAMES_PER_SLOT - 1) / FRAMES_PER_SLOT;
	bool has_payer = event->payer && event->accounted;
	__u64 position = reserve(event, 1 + extra + has_payer);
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
	slot->flags = event->level | (event->accounted ? SLOT_ACCOUNTED : 0) |
		      (has_payer ? SLOT_HAS_PAYER : 0);
	slot->depth = event->depth;
	slot->type = event->type;
	if (event->frames)
		copy_frames(event, position + 1, extra);
	if (has_payer) {
		struct slot *last = slot_at(event, position + 1 + extra);

		if (last)
			last->payer = event->payer;
	}
	commit(slot, position);
}

/* False if the event is not this copy's to record. @first and @second help to identify it. */
static __always_inline bool begin(struct event *event, enum slot_type type, __u32 copy, __u64 first,
				  __u64 second)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct ring_state *ring = bpf_map_lookup_elem(&states, &cpu);
	struct caller caller;

	if (!ring)
		return false;
	caller = find_caller(&ring->context);
	if (!claim_event(&caller, type, copy, first ^ second) ||
	    !(type <= SLOT_BULK_ALLOC ? ring->allocs_on : ring->frees_on))
		return false;
	*event = (struct event){ ring,	     caller.task, .cpu = cpu, .level = caller.level,
				 .node = -1, .type = type };
	return true;
}

/*
 * A cgroup that is newer than the selection may be a restart, so it counts until kmem has looked.
 */
static __always_inline bool is_selected(struct task_struct *task)
{
	__u64 cgroup;

	if (!config.n_selected)
		return true;
	for (__u32 i = 0; i < MAX_SELECTED_CGROUPS; i++)
		if (i < config.n_selected &&
		    bpf_get_current_ancestor_cgroup_id(config.selected_levels[i]) ==
			    config.selected_ids[i])
			return true;
	cgroup = task->cgroups->dfl_cgrp->kn->id;
	return cgroup > config.newest_cgroup && !bpf_map_lookup_elem(&rejected_cgroups, &cgroup);
}

static __always_inline __u32 most_frames(void)
{
	return config.stacks ? MAX_FRAMES : FRAMES_PER_SLOT;
}

/* False if the allocation is not wanted. */
static __always_inline bool prepare_alloc(struct event *event, void *context, __u32 copy)
{
	__u32 key = event->type * N_COPIES + copy;
	__u64 *frames;

	if (event->level == LEVEL_TASK && event->task->tgid == config.own_pid)
		return false;
	/* What another cgroup pays for is rare, so kmem looks whether that one is selected. */
	event->payer = read_payer(event->task, event->level, &event->ring->context);
	if (!event->payer && !is_selected(event->task))
		return false;
	if (config.namespaces)
		announce_namespaces(event);
	/* A bulk allocation has no call site but the one on its stack. */
	if (!config.stacks && event->type != SLOT_BULK_ALLOC)
		return true;
	frames = bpf_map_lookup_elem(&stacks, &key);
	if (frames) {
		event->frames = frames;
		event->depth = read_stack(context, frames, most_frames());
	}
	return true;
}

static __always_inline void describe_object(struct event *event, __u64 cache, __u32 gfp)
{
	event->requested = READ_MEMBER(struct kmem_cache, cache, object_size);
	event->allocated = READ_MEMBER(struct kmem_cache, cache, size);
	event->gfp = gfp;
	event->accounted = (gfp & config.gfp.account) |
			   (READ_MEMBER(struct kmem_cache, cache, flags) & config.slab_account);
	name_cache(event, cache);
}

/* Each tracepoint's arguments begin with the call site and the object. */
static __always_inline bool begin_tracepoint(struct event *event, enum slot_type type, __u32 copy,
					     const __u64 *arguments)
{
	if (!begin(event, type, copy, arguments[0], arguments[1]))
		return false;
	event->site = arguments[0];
	return true;
}

static __always_inline void on_kmalloc(__u64 *arguments, __u32 copy)
{
	struct event event;

	if (!begin_tracepoint(&event, SLOT_KMALLOC, copy, arguments) ||
	    arguments[1] == ZERO_SIZE_POINTER || !prepare_alloc(&event, arguments, copy))
		return;
	event.requested = arguments[2];
	event.allocated = arguments[3];
	event.gfp = arguments[4];
	event.accounted = event.gfp & config.gfp.account;
	event.node = arguments[5];
	emit(&event, arguments[1]);
}

static __always_inline void on_cache_alloc(__u64 *arguments, __u32 copy)
{
	struct event event;

	if (!begin_tracepoint(&event, SLOT_CACHE_ALLOC, copy, arguments) ||
	    !prepare_alloc(&event, arguments, copy))
		return;
	describe_object(&event, arguments[2], arguments[3]);
	event.node = arguments[4];
	emit(&event, arguments[1]);
}

static __always_inline void on_kfree(__u64 *arguments, __u32 copy)
{
	bool frees_nothing = arguments[1] <= ZERO_SIZE_POINTER;
	struct event event;

	/* Most calls free nothing. Only stand-ins need to hear of those. */
	if (frees_nothing && !is_preemptible(SLOT_KFREE))
		return;
	if (begin_tracepoint(&event, SLOT_KFREE, copy, arguments) && !frees_nothing)
		emit(&event, arguments[1]);
}

static __always_inline void on_cache_free(__u64 *arguments, __u32 copy)
{
	struct event event;

	if (!begin_tracepoint(&event, SLOT_CACHE_FREE, copy, arguments) ||
	    arguments[1] <= ZERO_SIZE_POINTER)
		return;
	name_cache(&event, arguments[2]);
	emit(&event, arguments[1]);
}

DEFINE_COPIES("raw_tp/kmalloc", on_kmalloc)
DEFINE_COPIES("raw_tp/kmem_cache_alloc", on_cache_alloc)
DEFINE_COPIES("raw_tp/kfree", on_kfree)
DEFINE_COPIES("raw_tp/kmem_cache_free", on_cache_free)

/* The rest hooks functions that fire no tracepoint. The loader names them. */

struct bulk {
	struct event event;
	__u64 objects;
	__u32 count;
	__u32 copy;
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

/*
 * The verifier follows a loop once for each path that leads to it, which took most of the time to
 * load. A global function is verified once. Its argument's pointers do not count as such.
 */
__noinline int emit_allocated(const struct bulk *given)
{
	struct bulk bulk;
	__u32 key;

	if (!given)
		return 0;
	bulk = *given;
	key = SLOT_BULK_ALLOC * N_COPIES + bulk.copy;
	bulk.event.ring = bpf_map_lookup_elem(&states, &bulk.event.cpu);
	bulk.event.task = bpf_get_current_task_btf();
	bulk.event.frames = bpf_map_lookup_elem(&stacks, &key);
	if (bulk.event.ring && bulk.event.frames && bulk.event.depth <= most_frames())
		bpf_loop(bulk.count, emit_object, &bulk, 0);
	return 0;
}

static __always_inline void on_bulk_alloc(__u64 *arguments, __u32 copy)
{
	__u64 cache = argument(arguments, 0);
	struct bulk bulk = { .objects = argument(arguments, 3), .copy = copy };

	if (!begin(&bulk.event, SLOT_BULK_ALLOC, copy, cache, bulk.objects) ||
	    !prepare_alloc(&bulk.event, arguments, copy))
		return;
	describe_object(&bulk.event, cache, arguments[1]);
	bulk.count = bulk_allocated(arguments);
	emit_allocated(&bulk);
}

static __always_inline void on_bulk_free(__u64 *arguments, __u32 copy)
{
	struct bulk bulk = { .objects = argument(arguments, 2) };

	if (begin(&bulk.event, SLOT_BULK_FREE, copy, arguments[1], bulk.objects))
		bpf_loop(arguments[1], emit_object, &bulk, 0);
}

static __always_inline void on_rcu_free(__u64 *arguments, __u32 copy)
{
	__u64 head = argument(arguments, 0);
	__u64 object = argument(arguments, 1);
	struct event event;

	/* Linux 6.1 passes the offset of the rcu_head in place of the object. */
	if (head && object < 4096)
		object = head - object;
	if (begin(&event, SLOT_RCU_FREE, copy, object, 0))
		emit(&event, object);
}

/* A softirq makes a connection's socket. From Linux 6.12, accept() has its caller pay for it. */
static __always_inline void on_charge(__u64 *arguments, __u32 copy)
{
	__u64 object = argument(arguments, 0);
	struct event event;
	__u64 charged = 0;

	if (!begin(&event, SLOT_CHARGE, copy, object, 0))
		return;
	bpf_get_func_ret(arguments, &charged);
	event.accounted = true;
	event.payer = read_payer(event.task, event.level, &event.ring->context);
	if ((__u8)charged)
		emit(&event, object);
}

DEFINE_COPIES("fexit", on_bulk_alloc)
DEFINE_COPIES("fexit", on_charge)
DEFINE_COPIES("fentry", on_bulk_free)
DEFINE_COPIES("fentry", on_rcu_free)
