/* SPDX-License-Identifier: MIT */
/* The kernel's counts of this machine's memory, in bytes. One that it lacks is 0. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct meminfo {
	int64_t total;
	int64_t free; /* with the pages that wait in the CPUs' own lists */
	int64_t anon, cache, shmem, hugetlb, zsmalloc;
	int64_t slab, slab_reclaimable;
	int64_t stacks, pagetables, percpu;
	int64_t secondary_pagetables; /* of guests and IOMMUs */
	int64_t vmalloc;	      /* without the stacks */
};

bool meminfo_read(struct meminfo *meminfo, GError **error);
