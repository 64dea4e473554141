/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What any recorder has to do for an event, cut off after STEPS steps. Nobody reads these rings.
 * floor.py builds it once for each number of steps.
 */
#include "source/bpf/kernel.bpf.h"

#ifndef STEPS
#define STEPS 3
#endif
#define RING_SLOTS 65536

enum step {
	STEP_SLOT = 1,
	STEP_CLOCK,
	STEP_SWAP,
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} heads SEC(".maps");

/* The benchmark's loop runs on one CPU, so one ring is enough. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, RING_SLOTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct slot));
} slots SEC(".maps");

SEC("raw_tp")
int on_event(const __u64 *arguments)
{
	struct task_struct *task;
	struct slot *slot;
	__u32 index = 0;
	__u64 *head;

	if (STEPS < STEP_SLOT || arguments[1] <= ZERO_SIZE_POINTER)
		return 0;
	head = bpf_map_lookup_elem(&heads, &index);
	if (!head)
		return 0;
	index = *head % RING_SLOTS;
	if (STEPS < STEP_SWAP)
		*head = index + 1;
	else
		__sync_val_compare_and_swap(head, *head, index + 1);
	slot = bpf_map_lookup_elem(&slots, &index);
	if (!slot)
		return 0;
	if (STEPS >= STEP_CLOCK)
		slot->time = bpf_ktime_get_ns();
	task = bpf_get_current_task_btf();
	slot->site = arguments[0];
	slot->address = arguments[1];
	slot->cgroup = task->cgroups->dfl_cgrp->kn->id;
	slot->tid = task->pid;
	slot->pid = task->tgid;
	return 0;
}
