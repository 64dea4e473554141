/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's side of things, for both BPF objects. CO-RE finds the members' real offsets. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "shared.h"

#define relocatable __attribute__((preserve_access_index))

struct kmem_cache {
	unsigned int flags;
	unsigned int size;
	unsigned int object_size;
	const char *name;
} relocatable;

struct rq;

struct cfs_rq {
	struct rq *rq;
} relocatable;

struct sched_entity {
	struct cfs_rq *cfs_rq;
} relocatable;

struct thread_info {
	__u64 preempt_count;
} relocatable;

struct kernfs_node {
	__u64 id;
} relocatable;

struct cgroup {
	struct kernfs_node *kn;
} relocatable;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
} relocatable;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
} relocatable;

struct task_struct {
	struct thread_info thread_info;
	struct sched_entity se;
	struct css_set *cgroups;
	int pid;
	int tgid;
	int softirq_disable_cnt;
} relocatable;

#define ZERO_SIZE_POINTER 16
#define SERVING_SOFTIRQ 0x100
#define READ_ONCE(value) (*(volatile typeof(value) *)&(value))

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct bpf_config config SEC(".rodata.config");

/*
 * From Linux 6.2 an address can be given a type, and then read with a plain load. The helper that
 * does it before that costs as much as the rest of a program.
 */
extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

#define READ_MEMBER(type, address, member)                                                   \
	(config.can_cast ?                                                                   \
		 ((type *)bpf_rdonly_cast((void *)(address), bpf_core_type_id_kernel(type))) \
			 ->member :                                                          \
		 BPF_CORE_READ((type *)(address), member))

/* Any structure that starts with an int would do, and this one can never change. */
struct timezone {
	int tz_minuteswest;
} relocatable;

/*
 * Most kernels keep variables out of kallsyms, so a program cannot name the per-CPU preempt count.
 * But the running task leads to this CPU's run queue, and BTF says how far apart the two are. The
 * per-CPU current task, found the same way, proves the result. 0 if it does not.
 */
static __always_inline __u64 find_preempt_count(struct task_struct *task)
{
	__u64 queue = (__u64)BPF_CORE_READ(task, se.cfs_rq, rq);
	__u64 current = 0;

	bpf_probe_read_kernel(&current, sizeof(current), (void *)(queue + config.to_current_task));
	return current == bpf_get_current_task() ? queue + config.to_preempt_count : 0;
}

/* Raw tracepoints have no common_flags. @address is this CPU's memory of the preempt count's. */
static __always_inline __u32 current_level(struct task_struct *task, __u64 *address)
{
	__u32 count = 0;

	if (bpf_core_field_exists(task->thread_info.preempt_count)) {
		count = task->thread_info.preempt_count;
	} else {
		if (!*address)
			*address = find_preempt_count(task);
		count = READ_MEMBER(struct timezone, *address, tz_minuteswest);
	}
	if (count & config.nmi_mask)
		return LEVEL_NMI;
	if (count & config.hardirq_mask)
		return LEVEL_HARDIRQ;
	/* PREEMPT_RT counts softirqs in the task. */
	if (bpf_core_field_exists(task->softirq_disable_cnt))
		count |= task->softirq_disable_cnt;
	return count & SERVING_SOFTIRQ ? LEVEL_SOFTIRQ : LEVEL_TASK;
}

/* The loader runs this once, to learn whether current_level() can be trusted. */
SEC("raw_tp")
int self_test(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return bpf_core_field_exists(task->thread_info.preempt_count) || find_preempt_count(task);
}

/* How many objects a bulk allocation gave. It returns that or, on later kernels, true. */
static __always_inline __u64 bulk_allocated(void *context)
{
	__u64 result = 0;
	__u64 count = 0;

	bpf_get_func_ret(context, &result);
	bpf_get_func_arg(context, 2, &count);
	return (__u32)result ? count : 0;
}
