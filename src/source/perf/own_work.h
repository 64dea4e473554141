/* SPDX-License-Identifier: MIT */
/*
 * To write a new task's namespaces into a perf ring, the kernel allocates three objects for each
 * namespace. It does so in the parent, between the records of the fork and of the namespaces. This
 * stage marks those spans, so that a report does not put kmem's own allocations down to the parent.
 */
#pragma once

#include "model/sink.h"

#define RECENT_FORKS 256

struct own_work {
	struct sink sink;
	struct recent_fork {
		uint32_t tid, parent_tid;
		uint64_t start, end;
	} forks[RECENT_FORKS];
};

void own_work_init(struct own_work *work, struct sink *next);
