/* SPDX-License-Identifier: MIT */
/* The tasks that exist now, from /proc. */
#pragma once

#include "host/cgroups.h"

/* The device that namespaces' inode numbers belong to. */
uint64_t procs_namespace_device(void);

/* The key of the cgroup that @pid has in @hierarchy, or 0 if either is gone. */
uint64_t procs_cgroup(const struct hierarchies *hierarchies, unsigned int hierarchy, uint32_t pid);

/*
 * Describes each task as of @time: its name, its @namespaces if wanted, and its cgroups in the
 * hierarchies whose bits are set in @tracked. Returns for how many tasks the namespaces were
 * forbidden to it.
 */
unsigned int procs_describe(const struct hierarchies *hierarchies, uint32_t tracked,
			    bool namespaces, uint64_t time, struct sink *sink);
