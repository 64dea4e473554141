/* SPDX-License-Identifier: MIT */
/*
 * Remembers from scan to scan which cgroup each obj_cgroup was made for. The kernel forgets that
 * when the cgroup is removed, although what it left still points there.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

struct objcg_identity {
	uint64_t address;
	uint64_t counter_data;
};

typedef struct lineage Lineage;

Lineage *lineage_new(void);
void lineage_free(Lineage *lineage);

/* Returns the id of the cgroup that it was made for, or 0. @cgroup is that, or 0 if it is removed.
 */
uint64_t lineage_meet(Lineage *lineage, struct objcg_identity identity, uint64_t cgroup);

/*
 * Follows each snapshot, with the set of the ids of the @cgroups that it names. One may miss a
 * cgroup that is just being removed, so it takes SNAPSHOTS_REMEMBERED of them to forget it.
 */
void lineage_keep(Lineage *lineage, GHashTable *cgroups);
