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

GArray *limits_over(const struct group *group)
{
	GArray *limits = g_array_new(FALSE, FALSE, sizeof(struct limit));
	GPtrArray *members = (GPtrArray *)group_members(group);
	const struct row_set *set = NULL;
	g_autofree char *path = common_path(members, &set);

	for (unsigned int level = 0; path && (!level || cgroup_path_go_up(path)); level++) {
		struct limit limit = { g_hash_table_lookup(set->limits, path), level };

		if (!limit.row)
			continue;
		limit.is_shared = !g_ptr_array_find(members, limit.row, NULL);
		g_array_append_val(limits, limit);
	}
	return limits;
}

struct cell limits_of(const struct group *group)
{
	g_autoptr(GArray) limits = limits_over(group);
	uint64_t lowest = UINT64_MAX;

	for (unsigned int i = 0; i < limits->len; i++)
		if (!g_array_index(limits, struct limit, i).is_shared)
			lowest = MIN(lowest, row_figure(g_array_index(limits, struct limit, i).row,
							"limit"));
	return lowest < UINT64_MAX ? NUMBER_CELL(lowest) : NULL_CELL;
}

struct limit limits_binding(const struct group *group)
{
	g_autoptr(GArray) limits = limits_over(group);
	struct limit binding = { 0 };

	for (unsigned int i = 0; i < limits->len; i++) {
		const struct limit limit = g_array_index(limits, struct limit, i);

		if (row_figure(limit.row, "used") &&
		    ((!binding.row && (limit.level <= 1 || !limit.is_shared)) ||
		     limits_fullness(limit) > MAX(LIMITS_NEARLY_FULL, limits_fullness(binding))))
			binding = limit;
	}
	return binding;
}
