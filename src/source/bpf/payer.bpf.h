/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Kernel code that allocates on another's behalf first makes that one's memory cgroup the active
 * one. A task keeps it in a member, and an interrupt in a per-CPU variable.
 */
#pragma once

#include "kernel.bpf.h"

static __always_inline __u64 memcg_id(struct mem_cgroup *memcg)
{
	return memcg ? BPF_CORE_READ(memcg, css.cgroup, kn, id) : 0;
}

/* The id of the active memory cgroup. With none, a task's own pays, and nobody for an interrupt. */
static __always_inline __u64 read_payer(struct task_struct *task, __u32 level,
					struct cpu_context *cpu)
{
	if (!bpf_core_field_exists(task->active_memcg))
		return 0;
	if (level == LEVEL_TASK)
		return task->active_memcg ? memcg_id(BPF_CORE_READ(task, active_memcg)) : 0;
	if (!config.to_active_memcg)
		return 0;
	/* As with the preempt count, the way leads through this CPU's run queue. */
	if (!cpu->active_memcg_address)
		cpu->active_memcg_address =
			(__u64)BPF_CORE_READ(task, se.cfs_rq, rq) + config.to_active_memcg;
	return memcg_id((struct mem_cgroup *)read_u64(cpu->active_memcg_address));
}
