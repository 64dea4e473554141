/* SPDX-License-Identifier: MIT */
/* This machine's cgroup hierarchies, and the cgroups in them. */
#pragma once

#include "model/limits.h"
#include "model/sink.h"

#define HIERARCHY_UNIFIED 0
#define ROOT_CGROUP_ID 1

/* The texts are interned, as they hardly ever change. */
struct hierarchy {
	unsigned int id;	 /* as in /proc/PID/cgroup */
	const char *controllers; /* with commas; "" for v2 */
	const char *mount;	 /* that shows the most of it, or NULL */
	bool is_whole;		 /* @mount shows its root */
	const char *own_path;	 /* of this process's cgroup, or NULL */
	const char *own_mount;	 /* what that path starts from, or NULL */
};

/* Cgroup keys name a hierarchy by its index here. v2 comes first, then v1's memory. */
struct hierarchies {
	struct hierarchy all[LIMIT_HIERARCHIES];
	unsigned int count;
	unsigned int perf_hierarchy; /* the one whose ids perf gives */
	unsigned int memory_hierarchy;
};

void hierarchies_read(struct hierarchies *hierarchies);

/* The index of the hierarchy with @id, or -1. */
int hierarchies_index(const struct hierarchies *hierarchies, uint64_t id);

/* "v2", "hybrid", "v1" or "none". */
const char *hierarchies_layout(const struct hierarchies *hierarchies);

/*
 * Whether perf may tag every task with the root, as it does until v2 has had a controller enabled.
 */
bool hierarchies_perf_is_blind(const struct hierarchies *hierarchies);

/* Whether cgroups below the root of the memory controller's hierarchy pay for kernel memory. */
bool hierarchies_charge_kernel_memory(const struct hierarchies *hierarchies);

/* The key of the cgroup at @path, or 0 if there is none. */
uint64_t hierarchies_key(const struct hierarchies *hierarchies, unsigned int hierarchy,
			 const char *path);

/* Most cgroups have none, and listing their dozens of files would take longer than asking this. */
bool cgroup_has_children(const char *directory);

/* Calls @visit for each cgroup of one hierarchy, parents first. */
void hierarchies_walk(const struct hierarchies *hierarchies, unsigned int hierarchy,
		      void (*visit)(uint64_t key, const char *path, void *data), void *data);
