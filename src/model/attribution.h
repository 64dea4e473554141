/* SPDX-License-Identifier: MIT */
/* Where an event came from: its own fields, joined with what its task was at the time. */
#pragma once

#include "model/catalog.h"
#include "model/tasks.h"

/* All that a key can depend on. What is unknown is 0. Its padding is zeroed too. */
struct attribution {
	const struct domain *domain;
	const struct event_type *type; /* NULL in a row that does not come from events */
	const struct cgroup *cgroup;
	const struct note *note; /* what a snapshot's row was made from; it has no domain */
	uint64_t site;
	uint64_t address;
	uint64_t size;
	uint64_t gfp;
	uint64_t attributes[KMEM_MAX_ATTRIBUTES];
	uint64_t ns_device;
	uint64_t namespaces[N_NAMESPACES];
	char comm[COMM_SIZE];
	uint32_t label;
	uint32_t stack;
	uint32_t cpu;
	uint32_t pid;
	uint32_t tid;
	int32_t node;
	uint8_t context;
	bool interrupt; /* and not put down to the task that it interrupted */
	bool overflow;	/* it stands for the cgroups that found a table full */
	bool excluded;	/* by -G or by --time */
};

struct attribution_rules {
	struct catalog *catalog;
	const struct tasks *tasks;
	bool irq_to_task;
};

/* Fills all but the address. The type and the domain are NULL if they are not defined. */
void attribution_resolve(const struct attribution_rules *rules, const struct shape *shape,
			 uint32_t cpu, struct attribution *attribution);

/* Whether a memory cgroup pays for the allocation: KMEM_CHARGE_YES, _NO or _UNKNOWN. */
enum kmem_charge attribution_charge(const struct attribution_rules *rules,
				    const struct shape *shape,
				    const struct attribution *attribution);

/* The index of the innermost frame that is neither the tracer's nor the allocator's. */
size_t attribution_first_frame(const struct catalog *catalog, const struct attribution *attribution,
			       const struct note *stack);
