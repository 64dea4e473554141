/* SPDX-License-Identifier: MIT */
/* Domains: the allocators that a recording covers, and what kmem may assume of each. */
#pragma once

#include <kmem/plugin.h>

#include "model/limits.h"
#include "model/snapshot.h"

/* The domain of a report that has nothing to choose from. */
#define DEFAULT_DOMAIN "slab"
/* The sum of the domains that have a kind. No event is of it, so its id is beyond the others'. */
#define ALL_DOMAIN "all"
#define ALL_DOMAIN_ID LIMIT_DOMAINS

/*
 * Code asks for a trait, and never for a domain's name. A plugin declares the low ones as its
 * flags. The values are part of the capture format.
 */
enum domain_trait {
	DOMAIN_STACKS = KMEM_PLUGIN_STACKS,
	DOMAIN_RANGES = KMEM_PLUGIN_RANGES,
	DOMAIN_DEFAULT = 0x10000,	 /* a report shows it, unless it is told otherwise */
	DOMAIN_KMALLOC_QUIRKS = 0x20000, /* its events need the corrections in ledger/quirks.c */
	DOMAIN_HOOKED_FREES = 0x40000, /* some frees fire no tracepoint, and the hooks see those */
	DOMAIN_PAYER_POINTER =
		0x80000, /* a cgroup also pays for a pointer to it, for each object */
	DOMAIN_IN_MEMORY_STAT = 0x100000, /* memory.stat's slab is the count of these objects */
	DOMAIN_EVERY_PAGE = 0x200000, /* user memory too, and what the other domains are cut from */
};

struct domain {
	unsigned int id;
	bool paired; /* the recording has the frees that go with its allocations */
	uint64_t traits;
	enum kind kind; /* KIND_UNTOLD if it is not known what this overlaps */
	char *name;
	char **attributes;
	char **skip_frames;
};

/* From a NOTE_DOMAIN. */
struct domain *domain_new(const struct note *note);
/* ALL_DOMAIN, with no part yet. */
struct domain *domain_new_sum(void);
void domain_add_part(struct domain *sum, const struct domain *part);
void domain_free(struct domain *domain);

/* False for a @domain of NULL. */
static inline bool domain_has(const struct domain *domain, enum domain_trait trait)
{
	return domain && (domain->traits & trait);
}
