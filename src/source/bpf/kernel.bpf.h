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

struct mem_cgroup {
	struct cgroup_subsys_state css;
} relocatable;

struct nsproxy;
struct cred;
struct pid;
struct mm_struct;
struct fs_struct;

struct task_struct {
	struct thread_info thread_info;
	struct sched_entity se;
	struct css_set *cgroups;
	struct nsproxy *nsproxy;
	const struct cred *real_cred;
	struct pid *thread_pid;
	struct mem_cgroup *active_memcg;
	struct task_struct *real_parent, *group_leader;
	struct mm_struct *mm;
	struct fs_struct *fs;
	__u64 start_time;
	__u64 self_exec_id;
	unsigned int flags;
	unsigned int in_execve : 1;
	int pid;
	int tgid;
	int softirq_disable_cnt;
} relocatable;

#define ZERO_SIZE_POINTER 16
#define KERNEL_THREAD 0x00200000 /* PF_KTHREAD */
#define SERVING_SOFTIRQ 0x100
/* x86 keeps its need for a reschedule in the top bit of the preempt count. */
#define PREEMPT_COUNT_BITS 0x7fffffff
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL
#define READ_ONCE(value) (*(volatile typeof(value) *)&(value))

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct bpf_config config;

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	return (hash >> 29 ^ hash ^ word) * HASH_MULTIPLIER;
}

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

/*
 * bpf_rdonly_cast() takes structures only, so a plain number is read as the first member of one.
 * These two are part of the kernel's ABI, and so they never change.
 */
struct timezone {
	int tz_minuteswest;
} relocatable;

struct __kernel_timespec {
	long long tv_sec;
} relocatable;

static __always_inline __u32 read_u32(__u64 address)
{
	return READ_MEMBER(struct timezone, address, tz_minuteswest);
}

static __always_inline __u64 read_u64(__u64 address)
{
	return READ_MEMBER(struct __kernel_timespec, address, tv_sec);
}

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

/* The address of this CPU's preempt count is looked up once, and then kept in @cpu. */
static __always_inline __u32 read_preempt_count(struct task_struct *task, struct cpu_context *cpu)
{
	if (bpf_core_field_exists(task->thread_info.preempt_count))
		return task->thread_info.preempt_count;
	if (!cpu->preempt_count_address)
		cpu->preempt_count_address = find_preempt_count(task);
	return read_u32(cpu->preempt_count_address) & PREEMPT_COUNT_BITS;
}

/* A raw tracepoint does not say whether it fired in an interrupt, but the preempt count does. */
static __always_inline __u32 level_of(struct task_struct *task, __u32 preempt_count)
{
	if (preempt_count & config.nmi_mask)
		return LEVEL_NMI;
	if (preempt_count & config.hardirq_mask)
		return LEVEL_HARDIRQ;
	/* PREEMPT_RT counts softirqs in the task. */
	if (bpf_core_field_exists(task->softirq_disable_cnt))
		preempt_count |= task->softirq_disable_cnt;
	return preempt_count & SERVING_SOFTIRQ ? LEVEL_SOFTIRQ : LEVEL_TASK;
}

/* The loader runs this once, to learn whether read_preempt_count() can be trusted. */
SEC("raw_tp")
int self_test(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return bpf_core_field_exists(task->thread_info.preempt_count) || find_preempt_count(task);
}

extern void bpf_preempt_disable(void) __ksym __weak;
extern void bpf_preempt_enable(void) __ksym __weak;

/*
 * Returns the number of frames. The kernel unwinds into per-CPU buffers, which another task would
 * overwrite if it preempted this one.
 */
static __always_inline __u32 read_stack(void *context, __u64 *frames, __u32 most)
{
	long size;

	if (config.guard_stacks)
		bpf_preempt_disable();
	size = bpf_get_stack(context, frames, most * sizeof(*frames), 0);
	if (config.guard_stacks)
		bpf_preempt_enable();
	return size > 0 ? (__u64)size / sizeof(*frames) : 0;
}

/* A hooked function's argument. Read like this, a pointer is a plain number to the verifier. */
static __always_inline __u64 argument(void *context, __u32 index)
{
	__u64 value = 0;

	bpf_get_func_arg(context, index, &value);
	return value;
}

/* How many objects a bulk allocation gave. It returns that or, on later kernels, true. */
static __always_inline __u64 bulk_allocated(void *context)
{
	__u64 result = 0;

	bpf_get_func_ret(context, &result);
	return (__u32)result ? argument(context, 2) : 0;
}
