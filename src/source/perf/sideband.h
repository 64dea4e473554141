/* SPDX-License-Identifier: MIT */
/*
 * Follows cgroups and tasks, for both sources. It has rings of its own, so that a flood of
 * allocations cannot push out the records that say whose they are.
 */
#pragma once

#include "host/cgroups.h"
#include "source/drainer.h"

#define OOM_TRACEPOINT "oom:mark_victim"

struct sideband_request {
	const struct hierarchies *hierarchies;
	unsigned int n_cpus;
	size_t ring_bytes;
	bool tasks; /* their names */
	bool oom_kills;
	bool namespaces;
	bool polls; /* it opens no events, and looks at the cgroups every few seconds */
	uint32_t tracked_hierarchies; /* the hierarchies in which to follow each task's cgroup */
};

/* Starting the reader also describes what already exists. */
struct ring_reader *sideband_open(const struct sideband_request *request, struct sink *sink,
				  GError **error);
