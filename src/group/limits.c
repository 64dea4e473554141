/* SPDX-License-Identifier: MIT */
#include "group/limits.h"

#include "group/snapshot.h"

/* What this adds up for each group. */
struct subtree {
	/* The deepest cgroup that has all of the group's rows is the first @length bytes of this.
	 */
	const char *path;
	size_t length;
	bool has_strays; /* rows without a cgroup */
	uint64_t limit;
	struct binding_limit binding;
};

static bool ends_component(char next)
{
	return !next || next == '/';
}

static void widen(void *own, const struct row *row, const void *data)
{
	const char *path = row->attribution.cgroup ? row->attribution.cgroup->path : NULL;
	struct subtree *subtree = own;

	subtree->has_strays |= !path;
	if (path && !subtree->path)
		*subtree = (struct subtree){ path, strlen(path), subtree->has_strays };
	while (path && subtree->length &&
	       !(strncmp(path, subtree->path, subtree->length) == 0 &&
		 ends_component(path[subtree->length]) &&
		 ends_component(subtree->path[subtree->length])))
		subtree->length--;
}

static const struct own_sums subtrees = { sizeof(struct subtree), widen };

static void apply_limit(const Grouping *grouping, const struct row_set *set, const struct row *row)
{
	const struct group *group = grouping_find_attribution(grouping, set, &row->attribution);
	const char *path = row->attribution.cgroup ? row->attribution.cgroup->path : NULL;
	struct subtree *subtree = group && group->set == set ? group->sums.own : NULL;
	uint64_t limit = row_figure(row, "limit");

	if (path && subtree && subtree->path && strlen(path) <= subtree->length &&
	    cgroup_path_within(subtree->path, path) && (!subtree->limit || limit < subtree->limit))
		subtree->limit = limit;
}

/* A filter on a container leaves out the row of its pod's limit, so this goes by the notes. */
static GHashTable *limits_by_path(const struct catalog *catalog)
{
	GHashTable *limits = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned int i = 0; catalog->snapshot && i < catalog->snapshot->notes->len; i++) {
		struct note *note = catalog->snapshot->notes->pdata[i];
		const struct cgroup *cgroup =
			note->type == NOTE_LIMIT && note->limit.used ?
				g_hash_table_lookup(catalog->cgroups, KEY(note->limit.cgroup)) :
				NULL;

		if (cgroup && cgroup->path)
			g_hash_table_insert(limits, cgroup->path, note);
	}
	return limits;
}

static void find_binding(struct subtree *subtree, GHashTable *limits)
{
	g_autofree char *path = g_strndup(subtree->path, subtree->length);
	unsigned int level = 0;

	for (char *end = path + subtree->length; end; end = strrchr(path, '/'), level++) {
		struct binding_limit limit = { .is_shared = level };

		*end = '\0';
		if (g_hash_table_lookup_extended(limits, path, (void **)&limit.path,
						 (void **)&limit.note) &&
		    ((level <= 1 && !subtree->binding.note) ||
		     limits_fullness(limit) >
			     MAX(LIMITS_NEARLY_FULL, limits_fullness(subtree->binding))))
			subtree->binding = limit;
	}
}

static void find_bindings(const Grouping *grouping, const struct row_set *set)
{
	g_autoptr(GHashTable) limits = limits_by_path(set->catalog);

	for (unsigned int i = 0; i < grouping->groups->len; i++) {
		const struct group *group = grouping->groups->pdata[i];
		struct subtree *subtree = group->sums.own;

		if (group->set == set && group->alive && !group->merged && subtree->path &&
		    !subtree->has_strays)
			find_binding(subtree, limits);
	}
}

Grouping *limits_group_holdings(const struct report *report, const GPtrArray *list)
{
	struct grouping_request request = snapshot_request(report, PART_HOLDINGS, list, NULL);
	Grouping *grouping;

	request.own = &subtrees;
	grouping = report_group_as(report, request);
	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		for (unsigned int j = 0; j < set->rows->len; j++) {
			const struct row *row = set->rows->pdata[j];

			if (row->attribution.part == PART_LIMITS)
				apply_limit(grouping, set, row);
		}
		find_bindings(grouping, set);
	}
	return grouping;
}

struct cell limits_of(const struct group *group)
{
	const struct subtree *subtree = group->sums.own;

	return subtree->limit && !subtree->has_strays && !group->merged ?
		       NUMBER_CELL(subtree->limit) :
		       NULL_CELL;
}

struct binding_limit limits_binding(const struct group *group)
{
	return ((const struct subtree *)group->sums.own)->binding;
}
