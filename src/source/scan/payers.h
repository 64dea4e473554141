/* SPDX-License-Identifier: MIT */
/* Follows the kernel's pointers from a page or an object to the cgroup that pays for it. */
#pragma once

#include "source/scan/scan.h"

struct payers;

/* @target must be open whenever a pointer is followed. */
struct payers *payers_new(const struct scan_target *target, unsigned int max_holdings,
			  Lineage *lineage);
void payers_free(struct payers *payers);

/* NULL if no pointer has led there. Nobody, whose @cgroup is 0, is always there. */
struct payer *payers_find(const struct payers *payers, uint64_t cgroup, bool exited);

const GPtrArray *payers_removed_below(const struct payers *payers, uint64_t charged_to);

/* Nobody for 0, for the root, and for what is no obj_cgroup. */
struct payer *payers_of_objcg(struct payers *payers, uint64_t objcg);
struct payer *payers_of_memcg(struct payers *payers, uint64_t memcg);

/* If @memcg has been removed, the id of the nearest cgroup above it that has not. Else 0. */
uint64_t payers_parent_of_dying(struct payers *payers, uint64_t memcg);

void payers_add_objects(struct payers *payers, struct payer *payer, const struct slab_cache *cache,
			uint64_t count);
