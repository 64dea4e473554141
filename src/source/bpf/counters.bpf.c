/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Adds up slab allocations by cgroup, in per-CPU counters. */
#include "stand_ins.bpf.h"

/* No kmalloc up to this size bypasses the caches, whatever the size of a page. */
#define LARGE_KMALLOC 8192
#define LARGE_FRAMES 12

/* The loader sets the size, and makes the entries for interrupts and for overflow. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(key_size, sizeof(struct count_key));
	__uint(value_size, sizeof(struct counts));
} counts SEC(".maps");

struct large_kmalloc {
	__u64 tid;
	__u64 address;
	__u64 bytes;
};

struct announcement {
	__u64 site;
	__u64 frames[LARGE_FRAMES];
};

/* Large kmallocs that may yet be announced a second time. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1); /* set by the loader */
	__uint(key_size, sizeof(struct large_kmalloc));
	__uint(value_size, sizeof(struct announcement));
} announcements SEC(".maps");

/* Set by kmem for as long as it follows the cgroups' paths. */
__u64 counting SEC(".data");

struct cpu_state {
	struct cpu_context context;
	struct counts zeroes;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpu_state));
} cpu_states SEC(".maps");

/* False if the event is not this copy's to count. */
static __always_inline bool begin(struct caller *caller, enum slot_type type, __u32 copy,
				  __u64 identity)
{
	__u32 only = 0;
	struct cpu_state *cpu = bpf_map_lookup_elem(&cpu_states, &only);

	if (!cpu)
		return false;
	*caller = find_caller(&cpu->context);
	return claim_event(caller, type, copy, identity) && counting;
}

static __always_inline __u64 legacy_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state **states = task->cgroups->subsys;

	/* The verifier knows the constant, and so which member this is. */
	return states[config.legacy_controller]->cgroup->kn->id;
}

static __always_inline void increase(enum slot_type program, __u64 *counter, __u64 amount)
{
	/* A program shares its counters with its stand-ins, which run while it is preempted. */
	if (is_preemptible(program))
		__sync_fetch_and_add(counter, amount);
	else
		*counter += amount;
}

static __always_inline void add(const struct caller *caller, enum slot_type program, __u64 objects,
				__u64 requested, __u64 allocated)
{
	const struct cpu_state *cpu = (const struct cpu_state *)caller->cpu;
	struct task_struct *task = caller->task;
	struct count_key key = {};
	struct counts *all;
	struct count *count;

	if (caller->level == LEVEL_TASK) {
		if (task->tgid == config.own_pid)
			return;
		key.cgroup = task->cgroups->dfl_cgrp->kn->id;
		if (config.legacy_controller >= 0)
			key.legacy_cgroup = legacy_cgroup(task);
	}
	all = bpf_map_lookup_elem(&counts, &key);
	if (!all) {
		bpf_map_update_elem(&counts, &key, &cpu->zeroes, BPF_NOEXIST);
		all = bpf_map_lookup_elem(&counts, &key);
	}
	if (!all) {
		key = (struct count_key){ OVERFLOW_CGROUP };
		all = bpf_map_lookup_elem(&counts, &key);
		if (!all)
			return;
	}
	count = &all->by_program[program];
	if (!objects) {
		increase(program, &count->failed, 1);
		return;
	}
	increase(program, &count->allocs, objects);
	increase(program, &count->requested, objects * requested);
	increase(program, &count->allocated, objects * allocated);
}

/*
 * A large kmalloc can fire twice: from inside the allocator, and then for the allocator's caller.
 * The second call site is then on the first one's stack.
 */
static __always_inline bool is_repeat(const struct caller *caller, __u64 *arguments)
{
	const struct large_kmalloc key = { caller->task->pid, arguments[1], arguments[2] };
	const struct announcement *first = bpf_map_lookup_elem(&announcements, &key);
	struct announcement this = { arguments[0] };

	for (int i = 0; first && first->site != this.site && i < LARGE_FRAMES; i++) {
		if (first->frames[i] == this.site) {
			bpf_map_delete_elem(&announcements, &key);
			return true;
		}
	}
	read_stack(arguments, this.frames, LARGE_FRAMES);
	bpf_map_update_elem(&announcements, &key, &this, BPF_ANY);
	return false;
}

static __always_inline void on_kmalloc(__u64 *arguments, __u32 copy)
{
	__u64 address = arguments[1];
	__u64 bytes = arguments[2];
	struct caller caller;

	if (!begin(&caller, SLOT_KMALLOC, copy, arguments[0] ^ address) ||
	    address == ZERO_SIZE_POINTER ||
	    (!address &&
	     gfp_is_first_attempt(&config.gfp, arguments[4], bytes, config.page_size)) ||
	    (bytes > LARGE_KMALLOC && is_repeat(&caller, arguments)))
		return;
	add(&caller, SLOT_KMALLOC, address != 0, bytes, arguments[3]);
}

static __always_inline void add_objects(const struct caller *caller, enum slot_type program,
					__u64 cache, __u64 objects)
{
	add(caller, program, objects, READ_MEMBER(struct kmem_cache, cache, object_size),
	    READ_MEMBER(struct kmem_cache, cache, size));
}

static __always_inline void on_cache_alloc(__u64 *arguments, __u32 copy)
{
	struct caller caller;

	if (begin(&caller, SLOT_CACHE_ALLOC, copy, arguments[0] ^ arguments[1]))
		add_objects(&caller, SLOT_CACHE_ALLOC, arguments[2], arguments[1] != 0);
}

static __always_inline void on_bulk_alloc(__u64 *arguments, __u32 copy)
{
	__u64 objects = bulk_allocated(arguments);
	__u64 cache = argument(arguments, 0);
	struct caller caller;

	if (begin(&caller, SLOT_BULK_ALLOC, copy, cache) && objects)
		add_objects(&caller, SLOT_BULK_ALLOC, cache, objects);
}

DEFINE_COPIES("raw_tp/kmalloc", on_kmalloc)
DEFINE_COPIES("raw_tp/kmem_cache_alloc", on_cache_alloc)
DEFINE_COPIES("fexit", on_bulk_alloc)
