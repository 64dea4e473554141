/* SPDX-License-Identifier: MIT */
/* Follows the kernel's pointers from a page or an object to the cgroup that pays for it. */
#pragma once

#include "source/kernel/target.h"
#include "source/scan/lineage.h"

struct slab_cache {
	char *name;
	uint32_t size;	   /* from one object to the next */
	uint32_t left_pad; /* before the first */
	bool reclaimable;
};

void slab_cache_free(struct slab_cache *cache);

struct tally {
	uint64_t bytes;
	uint64_t count;
};

/* What one cgroup holds, or all the nameless ones that were removed from below it, or nobody. */
struct payer {
	uint64_t cgroup; /* the kernel's id; 0 for nobody */
	bool exited;
	uint64_t charged_to;   /* if the cgroup has been removed, the id of the one that pays now */
	GHashTable *objects;   /* from struct slab_cache to a count */
	struct tally overflow; /* the objects that found no room there */
	uint64_t overflow_reclaimable;
	uint64_t pagetable_bytes;
	uint64_t plain_bytes; /* of pages that are not compound */
	/* Where the kernel marks no large kmallocs, these are all the plain compound pages. */
	struct tally large;
};

/* What one object of @cache costs @payer. A cgroup also pays for the pointer to it. */
static inline uint64_t payer_object_bytes(const struct payer *payer, const struct slab_cache *cache)
{
	return cache->size + (payer->cgroup ? sizeof(uint64_t) : 0);
}

struct payers;

/* @target must be open whenever a pointer is followed. */
struct payers *payers_new(const struct scan_target *target, unsigned int max_holdings,
			  Lineage *lineage);
void payers_free(struct payers *payers);

/* NULL if no pointer has led there. Nobody, whose @cgroup is 0, is always there. */
struct payer *payers_find(const struct payers *payers, uint64_t cgroup, bool exited);

/* @visit gets each struct payer as its second argument. It must not look for further ones. */
void payers_each(const struct payers *payers, GHFunc visit, void *data);

const GPtrArray *payers_removed_below(const struct payers *payers, uint64_t charged_to);

/* Nobody for 0, for the root, and for what is no obj_cgroup. */
struct payer *payers_of_objcg(struct payers *payers, uint64_t objcg);
struct payer *payers_of_memcg(struct payers *payers, uint64_t memcg);

/* The cgroup in whose own figures the memory of @payer is, where the scan cannot tell it apart. */
struct payer *payers_living(struct payers *payers, const struct payer *payer);

/* The id of the cgroup of @memcg, or of the nearest above it that has not been removed. */
uint64_t payers_cgroup_id(const struct payers *payers, uint64_t memcg);

/* If @memcg has been removed, the id of the nearest cgroup above it that has not. Else 0. */
uint64_t payers_parent_of_dying(struct payers *payers, uint64_t memcg);

void payers_add_objects(struct payers *payers, struct payer *payer, const struct slab_cache *cache,
			uint64_t count);
