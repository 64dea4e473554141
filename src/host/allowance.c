/* SPDX-License-Identifier: MIT */
#include "host/allowance.h"

#include <sys/resource.h>
#include <unistd.h>

#include "host/cgroups.h"
#include "host/files.h"

static uint64_t resource_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* @line is "ID:CONTROLLERS:PATH". A limit on any cgroup above applies too. */
static uint64_t cgroup_limit(const struct hierarchies *hierarchies, char *line)
{
	const struct hierarchy *memory = &hierarchies->all[hierarchies->memory_hierarchy];
	uint64_t least = UINT64_MAX;
	char *path = strstr(line, ":/");

	if (!path || !memory->own_mount || g_ascii_strtoull(line, NULL, 10) != memory->id)
		return least;
	for (char *end = strchr(++path, '\0'); end; end = strrchr(path, '/')) {
		g_autofree char *text = NULL;

		*end = '\0';
		text = host_read("%s%s/%s", memory->own_mount, path,
				 memory->id ? "memory.limit_in_bytes" : "memory.max");
		if (text && g_ascii_isdigit(*text))
			least = MIN(least, g_ascii_strtoull(text, NULL, 10));
	}
	return least;
}

uint64_t allowance_bytes(void)
{
	g_auto(GStrv) lines = host_read_lines("/proc/self/cgroup");
	uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	struct hierarchies hierarchies;

	hierarchies_read(&hierarchies);
	for (char **line = lines; *line; line++) {
		uint64_t limit = cgroup_limit(&hierarchies, *line);

		least = MIN(least, limit);
	}
	hierarchies_clear(&hierarchies);
	return MIN(least, MIN(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)));
}
