/* SPDX-License-Identifier: MIT */
/*
 * Older captures have each cgroup's slab memory at both ends of the recording, by its path and for
 * its whole subtree, and some have no snapshots. This converts those notes as they are read.
 */
#pragma once

#include "model/catalog.h"

/*
 * Gives @catalog, which must have all other definitions, the change of each cgroup's own slab.
 * @notes holds every NOTE_MEMORY.
 */
void old_figures_convert(const GPtrArray *notes, struct catalog *catalog);
