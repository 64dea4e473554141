/* SPDX-License-Identifier: MIT */
#include "source/scan/lineage.h"

struct origin {
	struct objcg_identity identity;
	uint64_t cgroup;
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

	if (cgroup) {
		g_hash_table_insert(
			lineage->origins, key,
			g_memdup2(&(struct origin){ identity, cgroup }, sizeof(*known)));
		return cgroup;
	}
	return known && memcmp(&known->identity, &identity, sizeof(identity)) == 0 ? known->cgroup :
										     0;
}

static gboolean is_not_among(void *address, void *origin, void *cgroups)
{
	return !g_hash_table_contains(cgroups, GSIZE_TO_POINTER(((struct origin *)origin)->cgroup));
}

void lineage_keep(Lineage *lineage, GHashTable *cgroups)
{
	g_hash_table_foreach_remove(lineage->origins, is_not_among, cgroups);
}
