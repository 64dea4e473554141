/* SPDX-License-Identifier: MIT */
/* Each task's name, namespaces and cgroups, as they stand after the changes applied so far. */
#pragma once

#include "model/limits.h"
#include "model/note.h"

#define COMM_SIZE 16

struct task {
	uint32_t pid;
	uint64_t exited;     /* the time, or 0 */
	bool works_for_kmem; /* so what it allocates is not its own */
	char comm[COMM_SIZE];
	uint64_t ns_device;
	uint64_t namespaces[N_NAMESPACES]; /* 0 is unknown */
	/* In the hierarchies that events are not tagged with. */
	uint64_t cgroups[LIMIT_HIERARCHIES];
	struct process *process; /* NULL until the pid is known */
	uint64_t moves_seen;	 /* the moves of its process up to this one are in cgroups */
};

#define TASK_VERSIONS 4096

struct tasks {
	GHashTable *by_tid;
	GHashTable *processes; /* by pid */
	uint64_t n_moves;
	GArray *exits;
	unsigned int next_exit;
	/* A task's counter moves whenever it changes. Tasks share counters. */
	uint32_t versions[TASK_VERSIONS];
};

struct tasks *tasks_new(void);
void tasks_free(struct tasks *tasks);

/* Changes must come in order of time. */
void tasks_apply(struct tasks *tasks, const struct note *note);

/* NULL if the task is unknown. Valid until the next change. */
const struct task *tasks_find(const struct tasks *tasks, uint32_t tid);

/* What was derived from a task holds for as long as this stays the same. */
static inline uint32_t tasks_version(const struct tasks *tasks, uint32_t tid)
{
	return tasks->versions[tid % TASK_VERSIONS];
}

/* Moves every task's version. */
void tasks_invalidate(struct tasks *tasks);
