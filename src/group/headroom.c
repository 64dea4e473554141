/* SPDX-License-Identifier: MIT */
#include "group/headroom.h"

static const struct cgroup *limited_cgroup(const struct headroom *headroom)
{
	return headroom->row->attribution.cgroup;
}

/*
 * A removed cgroup's memory does not count against a later cgroup of the same path, nor against
 * later ones above it. The kernel numbers cgroups as they are made, which tells the two apart.
 */
static struct headroom *find_limit(GHashTable *headrooms, const char *path, uint64_t newest_key)
{
	g_autofree char *ancestor = g_strdup(path);

	for (char *end = strchr(ancestor, '\0'); end; end = strrchr(ancestor, '/')) {
		struct headroom *headroom;

		*end = '\0';
		headroom = g_hash_table_lookup(headrooms, *ancestor ? ancestor : "/");
		if (headroom && limited_cgroup(headroom)->key <= newest_key)
			return headroom;
	}
	return NULL;
}

struct headroom *headroom_over(GHashTable *headrooms, const struct cgroup *cgroup)
{
	if (!cgroup || !cgroup->path)
		return NULL;
	return find_limit(headrooms, cgroup->path, cgroup->gone ? cgroup->key : UINT64_MAX);
}

static void link_upwards(void *path, void *value, void *headrooms)
{
	g_autofree char *parent = g_path_get_dirname(path);
	struct headroom *headroom = value;

	if (!g_str_equal(parent, path))
		headroom->above = find_limit(headrooms, parent, UINT64_MAX);
}

GHashTable *headrooms_of(const struct row_set *set)
{
	GHashTable *headrooms = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

	for (unsigned int i = 0; i < set->rows->len; i++) {
		const struct row *row = set->rows->pdata[i];
		const struct cgroup *cgroup = row->attribution.cgroup;

		if (row->attribution.part == PART_LIMITS && cgroup && cgroup->path && !cgroup->gone)
			g_hash_table_insert(
				headrooms, cgroup->path,
				g_memdup2(&(struct headroom){ row }, sizeof(struct headroom)));
	}
	g_hash_table_foreach(headrooms, link_upwards, headrooms);
	return headrooms;
}

uint64_t headroom_lowest_limit(const struct headroom *nearest)
{
	uint64_t lowest = UINT64_MAX;

	for (const struct headroom *each = nearest; each; each = each->above)
		lowest = MIN(lowest, row_figure(each->row, "limit"));
	return lowest;
}

uint64_t headroom_least_room(const struct headroom *nearest)
{
	uint64_t least = UINT64_MAX;

	for (const struct headroom *each = nearest; each; each = each->above) {
		uint64_t limit = row_figure(each->row, "limit");

		least = MIN(least, limit - MIN(limit, row_figure(each->row, "in_use")));
	}
	return least;
}
