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

/*
 * Returns an array of those. It ends early if @wanted, which may be NULL, returns false. The names
 * are interned, so this is not for a program that would call it again and again.
 */
GArray *process_list_read(const struct hierarchies *hierarchies,
			  bool (*wanted)(double done, void *data), void *data);
