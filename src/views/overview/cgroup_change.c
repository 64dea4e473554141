/* SPDX-License-Identifier: MIT */
#include "views/overview/cgroup_change.h"

struct figure {
	const struct note *readings[N_PHASES];
	const struct cgroup *cgroup;
	uint64_t change; /* of the whole subtree, which is what the kernel reports */
	uint64_t below;	 /* the children's part of it */
	bool known;
};

static GHashTable *read_figures(const struct catalog *catalog)
{
	GHashTable *figures = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	struct cgroup *cgroup;
	struct figure *figure;
	GHashTableIter iter;

	for (unsigned int i = 0; i < catalog->memory_stats->len; i++) {
		const struct note *note = catalog->memory_stats->pdata[i];

		if (note->type != NOTE_MEMORY)
			continue;
		figure = g_hash_table_lookup(figures, note->memory.path);
		if (!figure)
			g_hash_table_insert(figures, (char *)note->memory.path,
					    figure = g_new0(struct figure, 1));
		figure->readings[note->memory.phase] = note;
	}
	g_hash_table_iter_init(&iter, catalog->cgroups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&cgroup)) {
		figure = cgroup->path && !cgroup->gone ?
				 g_hash_table_lookup(figures, cgroup->path) :
				 NULL;
		if (!figure || !figure->readings[PHASE_END] ||
		    (!cgroup->born && !figure->readings[PHASE_START]))
			continue;
		figure->known = true;
		figure->cgroup = cgroup;
		figure->change = figure->readings[PHASE_END]->memory.bytes;
		if (cgroup->born < catalog->recording->recording.start &&
		    figure->readings[PHASE_START])
			figure->change -= figure->readings[PHASE_START]->memory.bytes;
	}
	return figures;
}

static void add_changes(const struct row_set *set, const Grouping *grouping,
			struct cgroup_change *entries)
{
	g_autoptr(GHashTable) figures = read_figures(set->catalog);
	g_autoptr(GList) all = g_hash_table_get_values(figures);

	for (const GList *item = all; item; item = item->next) {
		const struct figure *figure = item->data;
		g_autofree char *above =
			figure->known ? g_path_get_dirname(figure->cgroup->path) : NULL;
		struct figure *parent = above ? g_hash_table_lookup(figures, above) : NULL;

		if (parent)
			parent->below += figure->change;
	}
	for (const GList *item = all; item; item = item->next) {
		const struct figure *figure = item->data;
		const struct attribution attribution = { .cgroup = figure->cgroup };
		const struct group *group =
			figure->known ? grouping_find_attribution(grouping, set, &attribution) :
					NULL;
		struct cgroup_change *entry = group ? &entries[group->rank] : NULL;

		if (entry)
			*entry = (struct cgroup_change){
				(int64_t)(entry->change + figure->change - figure->below), true,
				figure->readings[PHASE_END]->memory.legacy
			};
	}
}

/* The kernel's figures are of all that a cgroup did, between the two ends of the recording. */
static bool covers_whole_cgroups(const Query *query, const struct row_set *set)
{
	for (unsigned int i = 0; i < query->filters->len; i++)
		if (!key_is_about_cgroup(query_filter(query, i)->key))
			return false;
	return !query->is_narrowed &&
	       !(set->catalog->recording->recording.flags & RECORDING_SOME_CPUS);
}

struct cgroup_change *cgroup_changes_by_group(const GPtrArray *sets, const Grouping *grouping)
{
	struct cgroup_change *entries = g_new0(struct cgroup_change, grouping->groups->len);

	for (unsigned int i = 0; i < grouping->keys->len; i++)
		if (!key_is_about_cgroup(grouping->keys->pdata[i]))
			return entries;
	for (unsigned int i = 0; i < sets->len; i++) {
		const struct row_set *set = sets->pdata[i];

		if (covers_whole_cgroups(grouping->query, set))
			add_changes(set, grouping, entries);
	}
	return entries;
}
