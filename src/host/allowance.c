/* SPDX-License-Identifier: MIT */
#include "host/allowance.h"

#include <math.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/cgroups.h"
#include "host/files.h"

static uint64_t resource_limit(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* The first number in the file, for each of the second if it has one. G_MAXDOUBLE for "max". */
static double read_limit(const char *mount, const char *path, const char *file)
{
	g_autofree char *text = host_read("%s%s/%s", mount, path, file);
	double limit, period;
	char *rest;

	if (!text || !g_ascii_isdigit(*text))
		return G_MAXDOUBLE;
	limit = g_ascii_strtod(text, &rest);
	period = g_ascii_strtod(rest, NULL);
	return period > 0 ? limit / period : limit;
}

/* Lowers @least to the limits in @file of this process's cgroup, and of those above it. */
static double apply_limits(double least, const struct hierarchy *hierarchy, const char *file)
{
	g_auto(GStrv) lines = host_read_lines("/proc/self/cgroup");

	/* Each is "ID:CONTROLLERS:PATH". */
	for (char **line = lines; hierarchy->own_mount && *line; line++) {
		char *path = strstr(*line, ":/");

		if (!path || g_ascii_strtoull(*line, NULL, 10) != hierarchy->id)
			continue;
		for (char *end = strchr(++path, '\0'); end; end = strrchr(path, '/')) {
			*end = '\0';
			least = fmin(least, read_limit(hierarchy->own_mount, path, file));
		}
	}
	return least;
}

uint64_t allowance_bytes(void)
{
	const struct hierarchy *memory;
	struct hierarchies hierarchies;
	uint64_t least;

	hierarchies_read(&hierarchies);
	memory = &hierarchies.all[hierarchies.memory_hierarchy];
	least = (uint64_t)apply_limits((double)sysconf(_SC_PHYS_PAGES) * getpagesize(), memory,
				       memory->id ? "memory.limit_in_bytes" : "memory.max");
	hierarchies_clear(&hierarchies);
	return MIN(least, MIN(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)));
}

unsigned int allowance_cpus(void)
{
	struct hierarchies hierarchies;
	double least = g_get_num_processors();
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0)
		least = CPU_COUNT(&allowed);
	hierarchies_read(&hierarchies);
	least = apply_limits(least, &hierarchies.all[HIERARCHY_UNIFIED], "cpu.max");
	hierarchies_clear(&hierarchies);
	return (unsigned int)ceil(least);
}
