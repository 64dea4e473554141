/* SPDX-License-Identifier: MIT */
#include "ledger/oom_kills.h"

#include "base/units.h"

/* Returns the memory cgroups that have had each path. A restart brings a path back. */
static GHashTable *index_paths(const struct catalog *catalog)
{
	GHashTable *by_path = lists_new(g_str_hash, g_str_equal);
	struct cgroup *cgroup;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, catalog->cgroups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&cgroup))
		if (cgroup->path && CGROUP_KEY_HIERARCHY(cgroup->key) == catalog->memory_hierarchy)
			lists_append(by_path, cgroup->path, cgroup);
	return by_path;
}

/* @by_path starts as NULL, since most kills say themselves which cgroup they are of. */
static const struct cgroup *victims_cgroup(struct catalog *catalog, GHashTable **by_path,
					   const struct note *kill)
{
	const struct cgroup *tagged = catalog_cgroup(catalog, kill->oom_kill.cgroup);
	const struct cgroup *found = NULL;
	const GPtrArray *namesakes;

	if (tagged && tagged->path && g_str_equal(tagged->path, kill->oom_kill.path))
		return tagged;
	if (!*by_path)
		*by_path = index_paths(catalog);
	namesakes = g_hash_table_lookup(*by_path, kill->oom_kill.path);
	for (unsigned int i = 0; namesakes && i < namesakes->len; i++) {
		const struct cgroup *cgroup = namesakes->pdata[i];

		if (cgroup->born <= kill->oom_kill.time && (!found || cgroup->born > found->born))
			found = cgroup;
	}
	return cgroup_prefer(tagged, found);
}

static int compare_times(const void *left, const void *right)
{
	uint64_t a = ((const struct oom_kill *)left)->note->oom_kill.time;
	uint64_t b = ((const struct oom_kill *)right)->note->oom_kill.time;

	return COMPARE(a, b);
}

/* With memory.oom.group, the victims of one shortage are all the tasks of a container. */
static bool shares_shortage(const struct oom_kill *first, const struct oom_kill *kill)
{
	const struct cgroup *a = first->victim.cgroup;
	const struct cgroup *b = kill->victim.cgroup;

	if (kill->note->oom_kill.time > kill[-1].note->oom_kill.time + GROUP_KILL_PAUSE || !a || !b)
		return false;
	return a == b || (a->path && b->path && !g_str_equal(a->path, b->path) &&
			  g_strcmp0(a->container.name, b->container.name) == 0);
}

GArray *oom_kills_select(const Query *query, struct catalog *catalog, uint64_t start, uint64_t end)
{
	const struct key_formatter formatter =
		query_formatter(query, &(struct row_set){ .catalog = catalog });
	g_autoptr(GHashTable) by_path = NULL;
	GArray *kills = g_array_new(FALSE, FALSE, sizeof(struct oom_kill));
	struct oom_kill *first = NULL;

	for (unsigned int i = 0; i < catalog->oom_kills->len; i++) {
		const struct note *note = catalog->oom_kills->pdata[i];
		struct oom_kill kill = { note, { .part = PART_KILLS } };

		if (note->oom_kill.time < start || note->oom_kill.time > end)
			continue;
		kill.victim.cgroup = victims_cgroup(catalog, &by_path, note);
		if (catalog_selects(catalog, kill.victim.cgroup) &&
		    query_accepts(query, &formatter, &kill.victim))
			g_array_append_val(kills, kill);
	}
	g_array_sort(kills, compare_times);
	for (unsigned int i = 0; i < kills->len; i++) {
		struct oom_kill *kill = &g_array_index(kills, struct oom_kill, i);

		first = first && shares_shortage(first, kill) ? first : kill;
		first->victims++;
	}
	return kills;
}

void oom_kills_fold(struct catalog *catalog, unsigned int most)
{
	g_autoptr(GHashTable) latest = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) by_path = NULL;
	g_autoptr(GPtrArray) all = catalog->oom_kills;

	catalog->oom_kills = g_ptr_array_new_with_free_func(g_free);
	for (unsigned int i = all->len; i--;) {
		struct note *kill = all->pdata[i];
		const struct cgroup *cgroup = victims_cgroup(catalog, &by_path, kill);
		const char *path = cgroup && cgroup->path ? cgroup->path : "";
		struct note *later = g_hash_table_lookup(latest, path);

		if (later) {
			later->oom_kill.earlier += 1 + kill->oom_kill.earlier;
		} else if (catalog->oom_kills->len < most) {
			g_hash_table_insert(latest, (char *)path, kill);
			g_ptr_array_insert(catalog->oom_kills, 0, g_steal_pointer(&all->pdata[i]));
		}
	}
}
