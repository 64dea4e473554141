/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Stand-ins: further copies of a program, which record the events that the first copy misses.
 *
 * The kernel skips a program that is already running on the CPU. That happens when an interrupt
 * lands inside it, and for a whole time slice when a task is preempted inside it. So several copies
 * are attached to one place, and whichever sees an event first records it.
 *
 * They agree through a mark, which holds a hash of the last event and a bit for each copy that has
 * seen it. A copy that finds another hash, or its own bit, has a new event. This needs no order
 * among the copies, and never records an event twice. An event is still missed if every copy is
 * busy. The loader counts those: the kernel's count of skips of copy 0, less "rescued".
 */
#pragma once

#include "kernel.bpf.h"

#define COPY_BITS ((1U << N_COPIES) - 1)

/* Defines the programs NAME_0 to NAME_2, each of which calls NAME(arguments, copy). */
#define DEFINE_COPY(section, name, copy)    \
	SEC(section)                        \
	int name##_##copy(__u64 *arguments) \
	{                                   \
		name(arguments, copy);      \
		return 0;                   \
	}
#define DEFINE_COPIES(section, name)  \
	DEFINE_COPY(section, name, 0) \
	DEFINE_COPY(section, name, 1) \
	DEFINE_COPY(section, name, 2)

/* Two marks to an entry. The loader gives it room for every task id, if tasks can be preempted. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, 2 * sizeof(__u32));
} task_marks SEC(".maps");

/* The events that stand-ins recorded, less those that copy 0 saw and left to them. */
__s64 rescued;

/* The task or the interrupt that a program runs in. */
struct caller {
	struct task_struct *task;
	struct cpu_context *cpu;
	__u32 preempt_count;
	__u32 level;
};

static __always_inline struct caller find_caller(struct cpu_context *cpu)
{
	struct caller caller = { bpf_get_current_task_btf(), cpu };

	caller.preempt_count = read_preempt_count(caller.task, cpu);
	caller.level = level_of(caller.task, caller.preempt_count);
	return caller;
}

static __always_inline bool is_preemptible(enum slot_type type)
{
	return SLOT_IS_HOOKED(type) ? config.hooks_preemptible : config.tracepoints_preemptible;
}

/*
 * Without preemption, only the programs that interrupts often meet have one: RCU frees objects and
 * pages in batches, and a network card takes pages while a task's stack is being read.
 */
static __always_inline bool has_stand_ins(enum slot_type type)
{
	return is_preemptible(type) || type == SLOT_CACHE_FREE ||
	       (!config.sampling && (type == SLOT_PAGE_ALLOC || type == SLOT_PAGE_FREE));
}

/*
 * A task that can be preempted may move to another CPU between two copies, so its mark is its own.
 * What the scheduler frees on the way is in that task's name too, but uses the CPU's mark.
 */
static __always_inline __u32 *find_mark(const struct caller *caller, enum slot_type type)
{
	__u32 index, entry, *marks;

	if (caller->preempt_count || !is_preemptible(type))
		return &caller->cpu->marks[caller->level & (N_LEVELS - 1)];
	/* An odd factor maps ids one to one, and keeps neighbours off each other's cache line. */
	index = caller->task->pid * 33 & (MAX_TASKS - 1);
	entry = index / 2;
	marks = bpf_map_lookup_elem(&task_marks, &entry);
	if (!marks)
		return NULL;
	return index & 1 ? &marks[1] : marks;
}

/*
 * Whether this copy is the one to handle the event, which @address helps to tell from the last.
 * Where there are stand-ins it must be asked of every event, even of one that is then ignored.
 */
static __always_inline bool claim_event(const struct caller *caller, enum slot_type type,
					__u32 copy, __u64 address)
{
	__u32 hash = ((address + type) * HASH_MULTIPLIER >> 32) & ~COPY_BITS;
	__u32 *mark;
	bool seen;

	if (!has_stand_ins(type) || (!is_preemptible(type) && caller->level == LEVEL_TASK))
		return copy == 0;
	mark = find_mark(caller, type);
	if (!mark)
		return copy == 0;
	seen = (*mark & ~COPY_BITS) == hash && !(*mark & 1U << copy);
	*mark = (seen ? *mark : hash) | 1U << copy;
	if (seen == (copy == 0))
		__sync_fetch_and_add(&rescued, copy ? 1 : -1);
	return !seen;
}
