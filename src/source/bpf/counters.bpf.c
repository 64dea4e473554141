/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Adds up slab allocations by cgroup, in per-CPU counters. */
#include "kernel.bpf.h"

/* No kmalloc up to this size bypasses the caches, whatever the size of a page. */
#define LARGE_KMALLOC 8192
#define LARGE_FRAMES 12

/* The loader sets the size, and makes the entries for interrupts and for overflow. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(key_size, sizeof(struct count_key));
	__uint(value_size, sizeof(struct counts));
} counts SEC(".maps");

struct cpu_state {
	__u64 preempt_count; /* its address */
	__u64 last_large; /* the address plus the size of the previous kmalloc, if that was large */
	__u64 last_site;
	__u64 last_frames[LARGE_FRAMES];
	struct counts zeroes;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpu_state));
} cpu_states SEC(".maps");

static __always_inline struct cpu_state *this_cpu(void)
{
	__u32 only = 0;

	return bpf_map_lookup_elem(&cpu_states, &only);
}

static __always_inline __u64 legacy_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state **states = task->cgroups->subsys;

	/* The verifier knows the constant, and so which member this is. */
	return states[config.legacy_controller]->cgroup->kn->id;
}

static __always_inline void add(struct cpu_state *cpu, enum slot_type program, __u64 objects,
				__u64 requested, __u64 allocated)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct count_key key = {};
	struct counts *all;
	struct count *count;

	if (current_level(task, &cpu->preempt_count) == LEVEL_TASK) {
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
	count->failed += !objects;
	count->allocs += objects;
	count->requested += objects * requested;
	count->allocated += objects * allocated;
}

static __always_inline bool was_on_stack(const struct cpu_state *cpu, __u64 site)
{
	for (int i = 0; i < LARGE_FRAMES; i++)
		if (cpu->last_frames[i] == site)
			return true;
	return false;
}

SEC("raw_tp/kmalloc")
int on_kmalloc(__u64 *arguments)
{
	struct cpu_state *cpu = this_cpu();
	__u64 address = arguments[1];
	bool repeated;

	if (!cpu || address == ZERO_SIZE_POINTER)
		return 0;
	/* A large kmalloc can fire twice: from inside the allocator, and then for a caller of that.
	 */
	repeated = cpu->last_large == address + arguments[2] && cpu->last_site != arguments[0] &&
		   was_on_stack(cpu, arguments[0]);
	cpu->last_large = !repeated && arguments[2] > LARGE_KMALLOC ? address + arguments[2] : 0;
	if (cpu->last_large) {
		cpu->last_site = arguments[0];
		bpf_get_stack(arguments, cpu->last_frames, sizeof(cpu->last_frames), 0);
	}
	if (!repeated)
		add(cpu, SLOT_KMALLOC, address != 0, arguments[2], arguments[3]);
	return 0;
}

static __always_inline void add_objects(enum slot_type program, __u64 cache, __u64 objects)
{
	struct cpu_state *cpu = this_cpu();

	if (cpu)
		add(cpu, program, objects, READ_MEMBER(struct kmem_cache, cache, object_size),
		    READ_MEMBER(struct kmem_cache, cache, size));
}

SEC("raw_tp/kmem_cache_alloc")
int on_cache_alloc(__u64 *arguments)
{
	add_objects(SLOT_CACHE_ALLOC, arguments[2], arguments[1] != 0);
	return 0;
}

SEC("fexit")
int hook_bulk_alloc(__u64 *arguments)
{
	__u64 objects = bulk_allocated(arguments);
	__u64 cache = 0;

	bpf_get_func_arg(arguments, 0, &cache);
	if (objects)
		add_objects(SLOT_BULK_ALLOC, cache, objects);
	return 0;
}
