/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The part of --filter that the kernel applies to the slab's allocations. It may let more pass than
 * the filters do, since every report applies those again. The BPF programs include this too.
 */
#pragma once

#include <linux/types.h>

#define PREFILTER_ENTRIES 32

/* An allocation must fit one entry of each list that is not empty. */
struct prefilter {
	__u32 n_caches;
	__u32 n_sites;
	struct prefilter_cache {
		__u64 size;
		/* The first 8 bytes of its name, and which of those count. */
		__u64 name, name_mask;
		__u64 serves_kmalloc;
	} caches[PREFILTER_ENTRIES];
	struct prefilter_site {
		__u64 first, last;
	} sites[PREFILTER_ENTRIES];
};
