/* SPDX-License-Identifier: MIT */
#include "ledger/oom_kills.h"

/* A restart brings a path back, so of those that had it this takes the last one before @time. */
static const struct cgroup *memory_cgroup_at(const struct catalog *catalog, const char *path,
					     uint64_t time)
{
	const struct cgroup *found = NULL;
	const struct cgroup *cgroup;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, catalog->cgroups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&cgroup))
		if (CGROUP_KEY_HIERARCHY(cgroup->key) == catalog->memory_hierarchy &&
		    cgroup->born <= time && (!found || cgroup->born > found->born) &&
		    g_strcmp0(cgroup->path, path) == 0)
			found = cgroup;
	return found;
}

static const struct cgroup *victims_cgroup(struct catalog *catalog, const struct note *kill)
{
	const struct cgroup *tagged = catalog_cgroup(catalog, kill->oom_kill.cgroup);

	if (tagged && tagged->path && g_str_equal(tagged->path, kill->oom_kill.path))
		return tagged;
	return cgroup_prefer(tagged,
			     memory_cgroup_at(catalog, kill->oom_kill.path, kill->oom_kill.time));
}

static int compare_times(const void *left, const void *right)
{
	uint64_t a = ((const struct attribution *)left)->note->oom_kill.time;
	uint64_t b = ((const struct attribution *)right)->note->oom_kill.time;

	return (a > b) - (a < b);
}

GArray *oom_kills_select(const Query *query, struct catalog *catalog, uint64_t start, uint64_t end)
{
	const struct key_formatter formatter =
		query_formatter(query, &(struct row_set){ .catalog = catalog });
	GArray *kills = g_array_new(FALSE, FALSE, sizeof(struct attribution));

	for (unsigned int i = 0; i < catalog->oom_kills->len; i++) {
		const struct note *note = catalog->oom_kills->pdata[i];
		struct attribution kill = { .note = note };

		if (note->oom_kill.time < start || note->oom_kill.time > end)
			continue;
		kill.cgroup = victims_cgroup(catalog, note);
		if (catalog_selects(catalog, kill.cgroup) &&
		    query_accepts(query, &formatter, &kill))
			g_array_append_val(kills, kill);
	}
	g_array_sort(kills, compare_times);
	return kills;
}
