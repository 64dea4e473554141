/* SPDX-License-Identifier: MIT */
#include "model/snapshot.h"

const char *const kind_names[N_KINDS] = {
	[KIND_SLAB] = "slab",	  [KIND_STACKS] = "stacks",   [KIND_PAGETABLES] = "pagetables",
	[KIND_PERCPU] = "percpu", [KIND_VMALLOC] = "vmalloc", [KIND_SOCK] = "sock",
	[KIND_PAGES] = "pages",	  [KIND_UNTOLD] = "",
};

enum kind kind_from_name(const char *name)
{
	enum kind kind = 0;

	while (kind < KIND_UNTOLD && g_strcmp0(kind_names[kind], name) != 0)
		kind++;
	return kind;
}

struct snapshot *snapshot_new(uint64_t number)
{
	struct snapshot *snapshot = g_new(struct snapshot, 1);

	*snapshot = (struct snapshot){ number, NULL, g_ptr_array_new_with_free_func(g_free) };
	return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	g_ptr_array_unref(snapshot->notes);
	g_free(snapshot);
}

void snapshot_add(struct snapshot *snapshot, const struct note *note)
{
	struct note *copy = note_copy(note);

	g_ptr_array_add(snapshot->notes, copy);
	if (note->type == NOTE_SNAPSHOT)
		snapshot->header = copy;
}
