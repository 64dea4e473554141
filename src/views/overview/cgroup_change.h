/* SPDX-License-Identifier: MIT */
/* How each cgroup's slab memory changed by the kernel's own count, to set beside the trace. */
#pragma once

#include "group/group.h"

struct cgroup_change {
	int64_t change;
	bool known;
	bool legacy; /* the figure is v1's memory.kmem.usage_in_bytes */
};

/*
 * Returns an entry for each group of @grouping, by rank, which the caller frees. Entries are known
 * only if the keys depend on nothing but the cgroup.
 */
struct cgroup_change *cgroup_changes_by_group(const GPtrArray *sets, const Grouping *grouping);
