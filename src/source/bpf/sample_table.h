/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The table of the objects that were sampled and are not yet freed, by address. */
#pragma once

#include <linux/types.h>

#define SAMPLED_OBJECTS 131072
/* A pair of call site and cgroup is slow up to this many allocations a second. */
#define SLOW_RATE 8

/* It is one word, so that BPF can pass it to a global function. */
union sample_entry {
	struct {
		__u64 stratum : 29; /* a hash of its call site and cgroup */
		__u64 second : 16;  /* in which it was allocated */
		__u64 cpu : 13;
		__u64 halvings : 6; /* of its probability */
	};
	__u64 word;
};

/* A filter stands before the table. It counts the objects whose addresses have each hash. */
#define FILTER_BITS 17

static inline __u32 sample_filter_index(__u64 address)
{
	return address * 0x9e3779b97f4a7c15ULL >> (64 - FILTER_BITS);
}
