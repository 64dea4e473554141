/* SPDX-License-Identifier: MIT */
/* Follows the kernel's pointers from a page or an object to the cgroup that pays for it. */
#pragma once

#include "source/scan/scan.h"

struct owners;

/* @target must be open whenever a pointer is followed. */
struct owners *owners_new(const struct scan_target *target, unsigned int max_holdings,
			  Lineage *lineage);
void owners_free(struct owners *owners);

/* NULL if no pointer has led there. Nobody, whose @cgroup is 0, is always there. */
struct owner *owners_find(const struct owners *owners, uint64_t cgroup, bool exited);

const GPtrArray *owners_bequests(const struct owners *owners, uint64_t heir);

/* Nobody for 0, for the root, and for what is no obj_cgroup. */
struct owner *owners_of_objcg(struct owners *owners, uint64_t objcg);
struct owner *owners_of_memcg(struct owners *owners, uint64_t memcg);

/* If @memcg has been removed, the id of the nearest cgroup above it that has not. Else 0. */
uint64_t owners_parent_of_dying(struct owners *owners, uint64_t memcg);

void owners_add_objects(struct owners *owners, struct owner *owner, const struct slab_cache *cache,
			uint64_t count);
