/* SPDX-License-Identifier: MIT */
/*
 * Keeps the memory of a live analysis flat. Each of these closes some buckets, as a rule without
 * live objects, and then forgets the dead cgroups and the unused stacks that no bucket needs.
 */
#pragma once

#include "ledger/analysis.h"

/* Drops what was idle in the last tick and belongs to a dead cgroup or task, or to one address. */
void prune_idle(struct analysis *analysis);

/* Adds up all that has one cgroup path, so that a service that restarts carries on its counts. */
void prune_to_cgroup_paths(struct analysis *analysis);

/* Drops what belongs to cgroups that have been dead for so long that a scrape has seen it. */
void prune_exited(struct analysis *analysis);

/*
 * Past @most buckets, those that hold the least lose their stacks, and then their cgroups. They may
 * hold objects, and no sum changes. The analysis must track no peaks.
 */
void prune_to_size(struct analysis *analysis, unsigned int most);

void prune_all(struct analysis *analysis);
