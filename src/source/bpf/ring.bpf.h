/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Writes events to one ring for each CPU. The rings are a plain mapped array, because the
 * kernel's own ring buffer takes a lock and disables interrupts for each record.
 *
 * Only programs on a ring's own CPU write to it, but one may interrupt or preempt another. A writer
 * reserves slots by moving the head, then reads the clock, fills the slots, and last stores the
 * first one's sequence number. The reader stops at a slot that lacks its number, and frees slots by
 * moving the tail. So once it has reached the head that it read at some time, no older event can
 * follow, which is its watermark. An event that finds no room is counted as lost.
 */
#pragma once

#include "namespaces.bpf.h"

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

/* One for each copy of an allocating program, which never runs twice at once on a CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, N_ALLOC_KINDS *N_COPIES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, MAX_ALL_FRAMES * sizeof(__u64));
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
	__u32 thinning;
	__u32 stratum;
	__u32 rejected; /* by the prefilter */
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
	for (__u32 i = 0; i < MAX_ALL_FRAMES / FRAMES_PER_SLOT; i++) {
		__u64 index = i;
		struct slot *slot;

		/*
		 * Else clang 18 and later merge the two bounds, and the verifier loses the
		 * constant.
		 */
		barrier_var(index);
		if (index >= n_slots || (!config.user_stacks && i == MAX_FRAMES / FRAMES_PER_SLOT))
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
	__u64 payer = event->accounted ? event->payer : 0;
	bool has_extras = payer || (config.sampling && event->thinning);
	__u64 position = reserve(event, 1 + extra + has_extras);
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
		      (has_extras ? SLOT_HAS_EXTRAS : 0);
	slot->depth = event->depth;
	slot->type = event->type;
	if (event->frames)
		copy_frames(event, position + 1, extra);
	if (has_extras) {
		struct slot *last = slot_at(event, position + 1 + extra);

		if (last)
			last->extras = (typeof(last->extras)){ payer, event->thinning };
	}
	commit(slot, position);
}
