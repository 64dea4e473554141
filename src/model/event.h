/* SPDX-License-Identifier: MIT */
/* Events, in batches: what every source produces and every later stage consumes. */
#pragma once

#include <glib.h>
#include <kmem/plugin.h>
#include <stdbool.h>

enum context {
	CONTEXT_TASK,
	CONTEXT_SOFTIRQ,
	CONTEXT_HARDIRQ,
	CONTEXT_NMI,
};

/* Cgroup ids repeat between hierarchies, so a key adds the hierarchy's index. 0 is no cgroup. */
#define CGROUP_KEY(hierarchy, id) ((id) ? (uint64_t)(hierarchy) << 56 | CGROUP_KEY_ID(id) : 0)
#define CGROUP_KEY_ID(key) ((key) & ((UINT64_C(1) << 56) - 1))
#define CGROUP_KEY_HIERARCHY(key) ((key) >> 56)

/* All of an event that tends to repeat.  */
struct shape {
	uint64_t site;
	uint64_t cgroup;
	uint64_t gfp;
	uint64_t requested;
	uint64_t allocated;
	uint32_t pid;
	uint32_t tid;
	uint32_t label; /* 0 is none */
	uint32_t stack; /* 0 is none */
	int32_t node;
	uint16_t type;
	uint8_t kind;	     /* enum kmem_kind */
	uint8_t context : 4; /* enum context */
	uint8_t charge : 4;  /* enum kmem_charge */
	uint64_t attributes[KMEM_MAX_ATTRIBUTES];
};

struct event {
	uint64_t time;
	uint64_t address;
	uint32_t shape; /* an index into the batch's shapes */
};

/* Events of one CPU, in order of time. */
struct batch {
	uint32_t cpu;
	uint32_t n_shapes;
	uint32_t n_events;
	struct shape *shapes;
	struct event *events;
};

struct batch *batch_new(uint32_t cpu, uint32_t n_shapes, uint32_t n_events);
void batch_free(struct batch *batch);

/* The memory that @batch occupies. */
size_t batch_bytes(const struct batch *batch);

/* Keeps the events from @start to @stop whose shapes @keep accepts, if it is not NULL. */
void batch_filter(struct batch *batch, uint64_t start, uint64_t stop,
		  bool (*keep)(const struct shape *shape, void *data), void *data);
