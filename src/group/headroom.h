/* SPDX-License-Identifier: MIT */
/* The memory limits of a snapshot, each of which stands over a cgroup and all below it. */
#pragma once

#include "document/cell.h"
#include "model/row.h"

struct headroom {
	const struct row *row;	/* of PART_LIMITS */
	struct headroom *above; /* the next limit on the way to the root, or NULL */
};

/* By the paths of their cgroups. It borrows from @set, and the caller frees it. */
GHashTable *headrooms_of(const struct row_set *set);

/* The nearest limit that the memory of @cgroup counts against, or NULL. @cgroup may be NULL. */
struct headroom *headroom_over(GHashTable *headrooms, const struct cgroup *cgroup);

/* Of @nearest and those above it. */
uint64_t headroom_lowest_limit(const struct headroom *nearest);
/* How much more fits before any of those limits is reached with nothing left to drop. */
uint64_t headroom_least_room(const struct headroom *nearest);
