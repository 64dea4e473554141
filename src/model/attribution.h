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
	const struct cgroup
		*other_payer;	    /* the cgroup that pays, if that is not the running task's */
	const struct cgroup *payer; /* the memory cgroup that pays, or would if it were asked to */
	/* A row of a snapshot has a part in place of a domain, and these in place of code. */
	const char *kind, *cache;
	const struct cgroup *holder_cgroup; /* of whoever keeps it alive */
	const char *texts[PART_TEXTS];
	uint64_t ids[PART_IDS];
	uint64_t site;
	uint64_t wrapper; /* the call site that the kernel gave, where site is its caller */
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
	uint8_t part;	 /* enum part_id */
	uint8_t paid_by; /* enum payer_type, in a row of a snapshot */
	uint8_t context;
	uint8_t thinning;
	uint8_t charge;	  /* whether a memory cgroup pays: KMEM_CHARGE_YES, _NO or _UNKNOWN */
	bool accountable; /* its flags or its cache may ask for that */
	bool movable;
	bool in_interrupt;
	bool interrupt; /* and not put down to the task that it interrupted */
	bool overflow;	/* it stands for the cgroups that found a table full */
	bool excluded;	/* by -G or by --time */
};

struct attribution_rules {
	struct catalog *catalog;
	const struct tasks *tasks;
	bool irq_to_task;
};

/* Fills all but the address and who pays. The type and the domain are NULL if they are not defined.
 */
void attribution_resolve(const struct attribution_rules *rules, const struct shape *shape,
			 uint32_t cpu, struct attribution *attribution);

/* Fills in who pays for an allocation. */
void attribution_resolve_payer(const struct attribution_rules *rules, const struct shape *shape,
			       struct attribution *attribution);

/* Puts it down to its payer, in place of the task or the interrupt that made it. */
void attribution_move_to_payer(struct attribution *attribution);

/* The index of the innermost frame that is neither the tracer's nor the allocator's. */
size_t attribution_first_frame(const struct catalog *catalog, const struct attribution *attribution,
			       const struct note *stack);

/* Whether a stack, if there is one, moves the call site from @function to its caller. */
bool attribution_is_wrapper(const char *function);
