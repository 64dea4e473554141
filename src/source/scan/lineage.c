/* SPDX-License-Identifier: MIT */
#include "source/scan/lineage.h"

#include "model/snapshot.h"

struct origin {
	struct objcg_identity identity;
	uint64_t cgroup;
	unsigned int snapshots_left; /* that may name it, unless one of them does */
};

struct lineage {
	GHashTable *origins; /* by address */
};

Lineage *lineage_new(void)
{
	Lineage *lineage = g_new(Lineage, 1);

	lineage->origins = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return lineage;
}

void lineage_free(Lineage *lineage)
{
	if (!lineage)
		return;
	g_hash_table_unref(lineage->origins);
	g_free(lineage);
}

uint64_t lineage_meet(Lineage *lineage, struct objcg_identity identity, uint64_t cgroup)
{
	void *key = GSIZE_TO_POINTER(identity.address);
	const struct origin *known = g_hash_table_lookup(lineage->origins, key);

	if (known && memcmp(&known->identity, &identity, sizeof(identity)) == 0 &&
	    (!cgroup || cgroup == known->cgroup))
		return known->cgroup;
	if (cgroup)
		g_hash_table_insert(
			lineage->origins, key,
			g_memdup2(&(struct origin){ identity, cgroup, 1 }, sizeof(*known)));
	return cgroup;
}

static gboolean has_expired(void *address, void *value, void *named)
{
	struct origin *origin = value;

	if (g_hash_table_contains(named, GSIZE_TO_POINTER(origin->cgroup)))
		origin->snapshots_left = SNAPSHOTS_REMEMBERED;
	else
		origin->snapshots_left--;
	return !origin->snapshots_left;
}

void lineage_keep(Lineage *lineage, GHashTable *cgroups)
{
	g_hash_table_foreach_remove(lineage->origins, has_expired, cgroups);
}
