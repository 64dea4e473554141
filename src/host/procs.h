/* SPDX-License-Identifier: MIT */
/* The tasks that exist now, from /proc. */
#pragma once

#include "host/cgroups.h"

/*
 * Describes each task as of @time: its name, its namespaces, and its cgroups in the hierarchies
 * whose bits are set in @slots. Returns for how many tasks the namespaces were forbidden to it.
 */
unsigned int procs_describe(const struct hierarchies *hierarchies, uint32_t slots, uint64_t time,
			    struct sink *sink);
