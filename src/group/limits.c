/* SPDX-License-Identifier: MIT */
#include "group/limits.h"

/*
 * The path of the deepest cgroup that has all of the group's holdings, and the @set that they are
 * in. NULL if there is none, or if they have all exited. The caller frees it.
 */
static char *common_path(const GPtrArray *members, const struct row_set **set)
{
	g_autofree char *common = NULL;
	bool is_alive = false;

	for (unsigned int i = 0; i < members->len; i++) {
		const struct row *row = members->pdata[i];
		const struct cgroup *cgroup = row->attribution.cgroup;

		if (row->attribution.part != PART_HOLDINGS)
			continue;
		if (!cgroup || !cgroup->path || (common && row->set != *set))
			return NULL;
		*set = row->set;
		is_alive |= !row->exited;
		common = common ? common : g_strdup(cgroup->path);
		while (!cgroup_path_within(cgroup->path, common) && cgroup_path_go_up(common))
			;
	}
	return is_alive ? g_steal_pointer(&common) : NULL;
}

struct limits limits_over(const struct group *group)
{
	struct limits all = { .own = NO_LIMIT, .lowest = NO_LIMIT, .room = NO_LIMIT };
	GPtrArray *members = (GPtrArray *)group_members(group);
	const struct row_set *set = NULL;
	g_autofree char *path = common_path(members, &set);

	for (unsigned int level = 0; path && (!level || cgroup_path_go_up(path)); level++) {
		struct limit limit = { g_hash_table_lookup(set->limits, path) };
		uint64_t bytes;

		if (!limit.row)
			continue;
		limit.is_shared = !g_ptr_array_find(members, limit.row, NULL);
		bytes = row_figure(limit.row, "limit");
		all.own = limit.is_shared ? all.own : MIN(all.own, bytes);
		all.lowest = MIN(all.lowest, bytes);
		all.room = MIN(all.room, bytes - MIN(bytes, row_figure(limit.row, "in_use")));
		if (row_figure(limit.row, "used") &&
		    ((!all.binding.row && (level <= 1 || !limit.is_shared)) ||
		     limits_fullness(limit) >
			     MAX(LIMITS_NEARLY_FULL, limits_fullness(all.binding))))
			all.binding = limit;
	}
	return all;
}
