/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The objects that were sampled and are not yet freed. Nearly every free is of another, so a filter
 * stands before their table: one load says that an address is not in it.
 */
#pragma once

#include "ring.bpf.h"

/* The loader sets the sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct strata_set));
} strata SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} filter SEC(".maps");

/* No two allocators have an address in common. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(union sample_entry));
} sampled SEC(".maps");

__u64 sampled_objects;

#define NOT_SAMPLED (-1)

static __always_inline __u64 *filter_count(__u64 address)
{
	__u32 index = sample_filter_index(address);

	return bpf_map_lookup_elem(&filter, &index);
}

static __always_inline bool may_be_sampled(__u64 address)
{
	const __u64 *count = filter_count(address);

	return count && *count;
}

/*
 * These two are global, so that the verifier follows them once. This returns the CPU that allocated
 * the object, or NOT_SAMPLED.
 */
__noinline int sampled_remove(__u64 address)
{
	const union sample_entry *found = bpf_map_lookup_elem(&sampled, &address);
	__u64 *count = filter_count(address);
	int cpu = found ? (int)found->cpu : NOT_SAMPLED;

	if (!found || !count || bpf_map_delete_elem(&sampled, &address) != 0)
		return NOT_SAMPLED;
	__sync_fetch_and_add(count, -1);
	__sync_fetch_and_add(&sampled_objects, -1);
	return cpu;
}

/* 0 if there is no room. */
__noinline int sampled_add(__u64 address, __u64 entry)
{
	__u64 *count = filter_count(address);

	if (!count || bpf_map_update_elem(&sampled, &address, &entry, BPF_NOEXIST) != 0)
		return 0;
	__sync_fetch_and_add(count, 1);
	__sync_fetch_and_add(&sampled_objects, 1);
	return 1;
}

static __always_inline int sampled_forget(__u64 address)
{
	return may_be_sampled(address) ? sampled_remove(address) : NOT_SAMPLED;
}

/* Global too: its many branches would multiply the paths through each program. */
__noinline int sampled_decide(__u32 cpu, __u64 hash)
{
	__u32 index = cpu * config.strata_sets + stratum_set_index(hash, config.strata_sets);
	struct ring_state *ring = bpf_map_lookup_elem(&states, &cpu);
	struct strata_set *set = bpf_map_lookup_elem(&strata, &index);

	return ring && set ? (int)sampling_decide(&ring->sampling, set, hash, &sampled_objects) :
			     THINNING_NO_SAMPLE;
}
