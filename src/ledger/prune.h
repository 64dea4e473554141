/* SPDX-License-Identifier: MIT */
/*
 * Keeps the memory of a live analysis flat. Each of these closes some of the buckets that hold no
 * live object, and then forgets the dead cgroups and the unused stacks that no bucket needs.
 */
#pragma once

#include "ledger/analysis.h"

/* Drops what was idle in the last tick and belongs to a dead cgroup or task, or to one address. */
void prune_idle(struct analysis *analysis);

/* Adds up all that has one cgroup path, so that a service that restarts carries on its counts. */
void prune_to_cgroup_paths(struct analysis *analysis);

/* Drops what belongs to dead cgroups. */
void prune_exited(struct analysis *analysis);

void prune_all(struct analysis *analysis);
