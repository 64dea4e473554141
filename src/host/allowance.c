/* SPDX-License-Identifier: MIT */
#include "host/allowance.h"

#include <sys/resource.h>
#include <unistd.h>

#include "host/cgroups.h"
#include "host/files.h"
#include "model/catalog.h"

static uint64_t resource_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* A limit on any cgroup above applies too. */
static uint64_t cgroup_limit(const struct hierarchy *memory)
{
	g_autofree char *path = g_strdup(memory->own_mount ? memory->own_path : NULL);
	uint64_t least = UINT64_MAX;

	for (bool more = path; more; more = cgroup_path_go_up(path)) {
		g_autofree char *directory = g_strconcat(memory->own_mount, path, NULL);
		uint64_t limit = host_read_number(directory, memory->id ? "memory.limit_in_bytes" :
									  "memory.max");

		least = limit ? MIN(least, limit) : least;
	}
	return least;
}

uint64_t allowance_bytes(void)
{
	uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	struct hierarchies hierarchies;

	hierarchies_read(&hierarchies);
	least = MIN(least, cgroup_limit(&hierarchies.all[hierarchies.memory_hierarchy]));
	return MIN(least, MIN(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)));
}
