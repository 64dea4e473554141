/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and their loader agree on. */
#pragma once

#include <linux/types.h>

#include "model/gfp_masks.h"
#include "model/prefilter.h"
#include "source/bpf/sampling.h"
#include "source/user/stack_copy.h"

#define MAX_SELECTED_CGROUPS 16
/* A program and its stand-ins. stand_ins.bpf.h explains them. */
#define N_COPIES 3
/* The kernel's PID_MAX_LIMIT. */
#define MAX_TASKS (1U << 22)

/* Constant once the programs are loaded, so that the verifier drops what is not in use. */
struct bpf_config {
	/* Distances from this CPU's run queue to its other per-CPU variables. */
	__s64 to_preempt_count;
	__s64 to_current_task;
	__s64 to_active_memcg; /* 0 if there is none */
	__u32 hardirq_mask;
	__u32 nmi_mask;
	__u32 can_cast;		       /* the kernel has bpf_rdonly_cast() */
	__u32 tracepoints_preemptible; /* a task can be preempted inside such a program */
	__u32 hooks_preemptible;
	__u32 guard_stacks; /* with bpf_preempt_disable() */
	__u32 own_pid;
	__u32 page_size;
	__u32 slab_account; /* the cache flag */
	struct gfp_masks gfp;
	__u32 ring_slots; /* for each CPU; a power of two */
	__u32 stacks;
	__u32 user_stacks;
	__u32 unwinds; /* the kernel's stack, in place of the helper */
	__u32 checks_every_stack;
	__u32 sampling;
	__u32 strata_sets; /* for each CPU; a power of two */
	__u32 namespaces;
	__u32 cpus_per_doorbell;
	__s32 legacy_controller; /* whose v1 cgroup to count by, or -1 */
	__u32 n_selected;
	__u64 newest_cgroup; /* the highest id when the selection was made */
	__u64 selected_ids[MAX_SELECTED_CGROUPS];
	__u32 selected_levels[MAX_SELECTED_CGROUPS];
	struct prefilter prefilter;
};

/* The values of enum context. */
enum {
	LEVEL_TASK,
	LEVEL_SOFTIRQ,
	LEVEL_HARDIRQ,
	LEVEL_NMI,
	N_LEVELS
};

enum slot_type {
	SLOT_KMALLOC,
	SLOT_CACHE_ALLOC,
	SLOT_BULK_ALLOC,
	SLOT_KFREE,
	SLOT_CACHE_FREE,
	SLOT_BULK_FREE,
	SLOT_RCU_FREE,
	SLOT_CHARGE, /* of an object that was allocated earlier */
	SLOT_PAGE_ALLOC,
	SLOT_PERCPU_ALLOC,
	SLOT_PAGE_FREE,
	SLOT_PERCPU_FREE,
	N_EVENT_SLOTS,
	SLOT_CACHE_NAME = N_EVENT_SLOTS,
	SLOT_NAMESPACES,
};

#define SLOT_ALLOCATES(type) \
	((type) <= SLOT_BULK_ALLOC || (type) == SLOT_PAGE_ALLOC || (type) == SLOT_PERCPU_ALLOC)
/* Numbers the types that allocate, from 0. */
#define ALLOC_KIND(type) \
	((type) <= SLOT_BULK_ALLOC ? (type) : (type)-SLOT_PAGE_ALLOC + SLOT_BULK_ALLOC + 1)
#define N_ALLOC_KINDS (ALLOC_KIND(SLOT_PERCPU_ALLOC) + 1)
#define SLOT_IS_HOOKED(type) \
	((type) == SLOT_BULK_ALLOC || ((type) >= SLOT_BULK_FREE && (type) <= SLOT_CHARGE))

#define SLOT_CONTEXT_MASK 0x3
#define SLOT_ACCOUNTED 0x4
#define SLOT_HAS_EXTRAS 0x8
#define FRAMES_PER_SLOT 7
#define MAX_FRAMES 126 /* of the kernel's */
#define MAX_ALL_FRAMES (MAX_FRAMES + MAX_USER_FRAMES)
#define CACHE_NAME_SIZE 52
#define KNOWN_CACHES 1024
#define KNOWN_TASKS 512
#define NAMESPACES_PER_SLOT 7

/* One cache line. An event's stack, and then its extras, follow it in slots of their own. */
struct slot {
	union {
		struct {
			__u64 time;
			__u64 address;
			__u64 site;
			__u64 cgroup;
			__u32 tid;
			__u32 pid;
			__u32 requested;
			__u32 allocated; /* or the order of a block of pages */
			__u32 gfp;
			__u32 cache; /* a token that a SLOT_CACHE_NAME has explained, or a page's
					migrate type */
			__u16 node : 12; /* plus one */
			__u16 flags : 4;
			__u8 depth;
			__u8 type;
			/*
			 * Written last: the slot's position plus one. Until then it is only
			 * reserved.
			 */
			__u32 sequence;
		};
		struct {
			__u64 time;
			__u32 tid;
			__u32 pid;
			__u32 namespaces[NAMESPACES_PER_SLOT]; /* by enum namespace_kind */
		} task;
		char name[CACHE_NAME_SIZE];
		__u64 frames[FRAMES_PER_SLOT];
		struct {
			__u64 payer; /* the id of a memory cgroup */
			__u32 thinning;
		} extras;
	};
};

/* What every program keeps for each CPU. */
struct cpu_context {
	__u64 preempt_count_address;
	__u64 active_memcg_address;
	__u32 marks[N_LEVELS]; /* see stand_ins.bpf.h */
};

/* A task has the namespaces that it last announced for as long as these stay the same. */
struct known_task {
	__u64 start_time;
	__u64 nsproxy;
	__u64 credentials;
	__u64 tid;
};

/* The addresses that orc.bpf.h needs. */
struct orc_tables {
	__u64 starts, entries, count; /* the kernel's own table */
	__u64 text_start, text_end;
	__u64 any_function;
	__u64 modules;	       /* the head of their list, or 0 */
	__u64 return_hooks[2]; /* what tracers put in place of a return address */
};

/* One CPU's. It is one cache line. */
struct unwind_counts {
	__u64 unwound; /* by kmem */
	__u64 checked; /* those of them that the kernel's helper confirmed */
	__u64 helped;
	__u64 trials[N_ALLOC_KINDS];
};

struct ring_state {
	/* Written by the programs. */
	__u64 head;
	__u64 lost;
	struct cpu_context context;
	__u64 unused[2];
	/* Written by the reader, on a cache line of their own. */
	__u64 tail;
	__u64 frees_on;
	__u64 allocs_on;
	__u64 unused_too[5];

	struct sampling_state sampling;
	struct unwind_counts unwinding;

	__u64 known_caches[KNOWN_CACHES];
	struct known_task known_tasks[KNOWN_TASKS];
};

struct count_key {
	__u64 cgroup; /* 0 is interrupt context */
	__u64 legacy_cgroup;
};

struct count {
	__u64 allocs;
	__u64 requested;
	__u64 allocated;
	__u64 failed;
};

/* No program runs twice at once on a CPU, so one without stand-ins needs no atomics. */
struct counts {
	struct count by_program[SLOT_BULK_ALLOC + 1];
};

#define OVERFLOW_CGROUP (~0ULL)
