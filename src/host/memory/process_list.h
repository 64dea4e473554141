/* SPDX-License-Identifier: MIT */
/* What /proc tells of the kernel memory that each process holds. It takes no scan, and says less.
 */
#pragma once

#include "host/cgroups.h"

struct process_holding {
	uint64_t cgroup; /* the key of the process's memory cgroup, or 0 */
	uint32_t pid, inner_pid;
	const char *name;
	const char *object;
	uint64_t count;
	bool has_bytes;
	uint64_t bytes;
};

struct process_list {
	GArray *holdings;
	GStringChunk *names;
};

/* It ends early if @wanted, which may be NULL, returns false. */
struct process_list *process_list_read(const struct hierarchies *hierarchies,
				       bool (*wanted)(double done, void *data), void *data);
void process_list_free(struct process_list *list);
