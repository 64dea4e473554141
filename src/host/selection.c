/* SPDX-License-Identifier: MIT */
#include "host/selection.h"

#include "host/names.h"
#include "model/catalog.h"
#include "model/error.h"

struct search {
	const char *name;
	GArray *found;
};

static void clear_selected(void *data)
{
	g_free(((struct selected_cgroup *)data)->path);
}

static void add(GArray *selection, uint64_t key, const char *path)
{
	g_array_append_vals(selection, &(struct selected_cgroup){ key, g_strdup(path) }, 1);
}

static void match_path(const struct hierarchies *hierarchies, const char *text, GArray *selection)
{
	g_autofree char *absolute = g_strconcat("/", text + strspn(text, "/"), NULL);
	g_autofree char *clean = g_canonicalize_filename(absolute, NULL);
	const char *path = clean;
	int only_slot = -1;

	/* A mount point in front names the hierarchy. The longest one counts. */
	for (unsigned int slot = 0; slot < hierarchies->count; slot++) {
		const char *mount = hierarchies->slots[slot].mount;

		if (mount && cgroup_path_within(clean, mount) && clean + strlen(mount) > path) {
			path = clean + strlen(mount);
			only_slot = (int)slot;
		}
	}
	for (unsigned int slot = 0; slot < hierarchies->count; slot++) {
		uint64_t key = hierarchies_key(hierarchies, slot, *path ? path : "/");

		if (key && (only_slot < 0 || only_slot == (int)slot))
			add(selection, key, *path ? path : "/");
	}
}

static bool is_called(const struct container_path *container, const char *name)
{
	struct container_names names = { 0 };
	bool matches = g_str_equal(container->name, name);

	if (!matches && container->id) {
		matches = strlen(name) >= 12 && g_str_has_prefix(container->id, name);
		if (!matches && container_names_find("/", container->id, &names))
			matches =
				g_strcmp0(names.name, name) == 0 || g_strcmp0(names.pod, name) == 0;
	}
	container_names_clear(&names);
	return matches;
}

static void match_name(uint64_t key, const char *path, void *data)
{
	struct search *search = data;
	struct container_path container;

	for (unsigned int i = 0; i < search->found->len; i++) {
		const struct selected_cgroup *known =
			&g_array_index(search->found, struct selected_cgroup, i);

		if (CGROUP_KEY_SLOT(known->key) == CGROUP_KEY_SLOT(key) &&
		    cgroup_path_within(path, known->path))
			return;
	}
	container_path_parse(path, &container);
	if (is_called(&container, search->name))
		add(search->found, key, path);
	container_path_clear(&container);
}

static bool resolve(const struct hierarchies *hierarchies, const char *text, GArray *selection)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct selected_cgroup));
	struct search search = { text, found };

	if (*text)
		match_path(hierarchies, text, found);
	if (!found->len)
		for (unsigned int slot = 0; slot < hierarchies->count; slot++)
			hierarchies_walk(hierarchies, slot, match_name, &search);
	g_array_append_vals(selection, found->data, found->len);
	return found->len;
}

GArray *selection_resolve(const struct hierarchies *hierarchies, char **wanted, GError **error)
{
	g_autoptr(GArray) selection = g_array_new(FALSE, FALSE, sizeof(struct selected_cgroup));

	g_array_set_clear_func(selection, clear_selected);
	for (; wanted && *wanted; wanted++) {
		g_autofree char *text = g_strstrip(g_strdup(*wanted));

		if (!resolve(hierarchies, text, selection)) {
			fail(error,
			     "no cgroup or running container is called '%s'\n"
			     "Give a path that exists now, such as its parent's, or record everything "
			     "and use `kmem report --filter`.",
			     text);
			return NULL;
		}
	}
	return g_steal_pointer(&selection);
}

bool selection_within(const GArray *selection, unsigned int slot)
{
	for (unsigned int i = 0; i < selection->len; i++)
		if (CGROUP_KEY_SLOT(g_array_index(selection, struct selected_cgroup, i).key) !=
		    slot)
			return false;
	return true;
}
