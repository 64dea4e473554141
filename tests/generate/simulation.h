/* SPDX-License-Identifier: MIT */
/* Makes up the slab events of a busy container host, and keeps its own count of them. */
#pragma once

#include "model/sink.h"

struct plan {
	unsigned int cpus;
	unsigned int events;
	unsigned int live; /* at the end; at most events */
	unsigned int cgroups;
	unsigned int seed;
};

struct totals {
	uint64_t allocs, bytes_req, bytes_alloc, failed, frees, live, live_bytes, pingpong;
};

/* Adds to @totals, which has an entry for each cgroup. The same plan gives the same events. */
void simulation_run(const struct plan *plan, struct sink *sink, struct totals *totals);

/* The caller frees it. */
char *simulation_cgroup_path(unsigned int index);
