/* SPDX-License-Identifier: MIT */
#include "capture/old_figures.h"

/* Returns the notes of one phase, by path. */
static GHashTable *index_phase(const GPtrArray *notes, enum phase phase)
{
	GHashTable *by_path = g_hash_table_new(g_str_hash, g_str_equal);

	for (unsigned int i = 0; i < notes->len; i++) {
		struct note *note = notes->pdata[i];

		if (note->memory.phase == phase)
			g_hash_table_insert(by_path, (char *)note->memory.path, note);
	}
	return by_path;
}

/* Returns a NOTE_SLAB_CHANGE for the subtree of each cgroup whose change is known, by path. */
static GHashTable *subtree_changes(const GPtrArray *notes, const struct catalog *catalog)
{
	GHashTable *changes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	g_autoptr(GHashTable) starts = index_phase(notes, PHASE_START);
	g_autoptr(GHashTable) ends = index_phase(notes, PHASE_END);
	const struct cgroup *cgroup;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, catalog->cgroups);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&cgroup)) {
		const char *path = cgroup->path && !cgroup->gone ? cgroup->path : "";
		const struct note *start = g_hash_table_lookup(starts, path);
		const struct note *end = g_hash_table_lookup(ends, path);
		bool is_older = cgroup->born < catalog->recording->recording.start;
		uint64_t before = start && is_older ? start->memory.bytes : 0;

		if (*path && end && (start || cgroup->born))
			g_hash_table_insert(
				changes, cgroup->path,
				note_copy(NOTE(NOTE_SLAB_CHANGE, slab_change, cgroup->key,
					       (int64_t)(end->memory.bytes - before))));
	}
	return changes;
}

void old_figures_convert(const GPtrArray *notes, struct catalog *catalog)
{
	g_autoptr(GHashTable) changes = NULL;
	const struct note *change;
	GHashTableIter iter;
	const char *path;

	if (!notes->len)
		return;
	/* A figure proves that the controller charges. cgroup v1's hierarchy has the number 1. */
	if (catalog->charging == CHARGING_UNTOLD)
		catalog_apply(catalog, NOTE(NOTE_MEMORY_CONTROLLER, memory_controller, true,
					    ((struct note *)notes->pdata[0])->memory.legacy != 0));
	changes = subtree_changes(notes, catalog);
	g_hash_table_iter_init(&iter, changes);
	while (g_hash_table_iter_next(&iter, (void **)&path, (void **)&change)) {
		g_autofree char *above = g_path_get_dirname(path);
		const struct note *parent = g_hash_table_lookup(changes, above);

		catalog_apply(catalog, change);
		/* The parent's figure includes this one. */
		if (parent)
			catalog_apply(catalog,
				      NOTE(NOTE_SLAB_CHANGE, slab_change,
					   parent->slab_change.cgroup,
					   (int64_t) - (uint64_t)change->slab_change.bytes));
	}
}
