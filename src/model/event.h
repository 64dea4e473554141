/* SPDX-License-Identifier: MIT */
/* Events, in batches: what every source produces and every later stage consumes. */
#pragma once

#include <glib.h>
#include <kmem/plugin.h>
#include <stdbool.h>

#include "model/limits.h"
#include "model/thinning.h"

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

/*
 * A shape is all of an event that tends to repeat. This list is the one description of its fields:
 * the structure, its comparison and its form in a capture all follow from it. The order is part of
 * the capture format, so add at the end only. Each entry gives the type, the name, the largest
 * valid value, and whether the field tells shapes apart often enough to be worth hashing.
 */
#define SHAPE_FIELDS(FIELD, ARRAY)                                                                 \
	FIELD(uint16_t, type, LIMIT_TYPES - 1, true)                                               \
	FIELD(uint8_t, kind, KMEM_OTHER, false)                                                    \
	FIELD(uint8_t, context, CONTEXT_NMI, false)                                                \
	FIELD(uint8_t, charge, KMEM_CHARGE_BY_GFP, false)                                          \
	FIELD(uint64_t, site, UINT64_MAX, true)                                                    \
	FIELD(uint64_t, cgroup, UINT64_MAX, true)                                                  \
	FIELD(uint32_t, pid, UINT64_MAX, false)                                                    \
	FIELD(uint32_t, tid, UINT64_MAX, true)                                                     \
	FIELD(uint32_t, label, UINT64_MAX, true) /* 0 is none */                                   \
	FIELD(uint32_t, stack, UINT64_MAX, true) /* 0 is none */                                   \
	FIELD(uint64_t, gfp, UINT64_MAX, false)                                                    \
	FIELD(uint64_t, requested, UINT64_MAX, true)                                               \
	FIELD(uint64_t, allocated, UINT64_MAX, false)                                              \
	FIELD(int32_t, node, UINT64_MAX, false)                                                    \
	ARRAY(FIELD, uint64_t, attributes)                                                         \
	FIELD(uint64_t, payer, UINT64_MAX, false) /* 0 is the task's own memory cgroup, or none */ \
	FIELD(uint8_t, thinning, UINT8_MAX, true)

/* NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot stand in parentheses. */
#define AS_ONE_ARRAY(FIELD, type, name) FIELD(type, name[KMEM_MAX_ATTRIBUTES], 0, false)
#define AS_ELEMENTS(FIELD, type, name)         \
	FIELD(type, name[0], UINT64_MAX, true) \
	FIELD(type, name[1], UINT64_MAX, true) \
	FIELD(type, name[2], UINT64_MAX, true) \
	FIELD(type, name[3], UINT64_MAX, true)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Expands @FIELD for each number in a shape. */
#define EACH_SHAPE_FIELD(FIELD) SHAPE_FIELDS(FIELD, AS_ELEMENTS)

#define DECLARE_FIELD(type, name, largest, hashed) type name;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the format sets the order. */
struct shape {
	SHAPE_FIELDS(DECLARE_FIELD, AS_ONE_ARRAY)
};

/*
 * Member by member, because a source has just stored them that way: wider loads, as memcmp()
 * makes, would each wait for those stores to retire.
 */
static inline bool shape_equal(const struct shape *a, const struct shape *b)
{
#define AND_SAME(type, name, largest, hashed) &&a->name == b->name
	return true EACH_SHAPE_FIELD(AND_SAME);
}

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
struct batch *batch_copy(const struct batch *batch);
void batch_free(struct batch *batch);

/* The memory that @batch occupies. */
size_t batch_bytes(const struct batch *batch);

/* Keeps the events from @start to @stop whose shapes @keep accepts, if it is not NULL. */
void batch_filter(struct batch *batch, uint64_t start, uint64_t stop,
		  bool (*keep)(const struct shape *shape, void *data), void *data);
