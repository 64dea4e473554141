/* SPDX-License-Identifier: MIT */
#include "host/names/selection.h"

#include "base/error.h"
#include "host/names/names.h"
#include "model/naming.h"

/* This machine's cgroups, as they were when the selection was made. */
struct census {
	Selection *selection;
	const char *rootfs;
	struct catalog *catalog;
	GPtrArray *cgroups; /* parents first */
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
	int only_hierarchy = -1;

	/* A mount point in front names the hierarchy. The longest one counts. */
	for (unsigned int hierarchy = 0; hierarchy < hierarchies->count; hierarchy++) {
		const char *mount = hierarchies->all[hierarchy].mount;

		if (mount && cgroup_path_within(clean, mount) && clean + strlen(mount) > path) {
			path = clean + strlen(mount);
			only_hierarchy = (int)hierarchy;
		}
	}
	for (unsigned int hierarchy = 0; hierarchy < hierarchies->count; hierarchy++) {
		uint64_t key = hierarchies_key(hierarchies, hierarchy, *path ? path : "/");

		if (key && (only_hierarchy < 0 || only_hierarchy == (int)hierarchy))
			add(selection, key, *path ? path : "/");
	}
}

static bool is_called(const struct catalog *catalog, const struct cgroup *cgroup, const char *name)
{
	g_autoptr(GString) buffer = g_string_new(NULL);

	return naming_is_id(cgroup, name) ||
	       g_str_equal(naming_container(catalog, cgroup, buffer), name) ||
	       g_strcmp0(naming_pod(catalog, cgroup, buffer), name) == 0;
}

bool selection_names(const Selection *selection, const struct catalog *catalog,
		     const struct cgroup *cgroup)
{
	for (unsigned int i = 0; i < selection->names->len; i++)
		if (is_called(catalog, cgroup, selection->names->pdata[i]))
			return true;
	return false;
}

static void count_cgroup(uint64_t key, const char *path, void *data)
{
	const struct census *census = data;
	uint64_t *newest = &census->selection->newest[CGROUP_KEY_HIERARCHY(key)];

	*newest = MAX(*newest, key);
	catalog_apply(census->catalog, NOTE(NOTE_CGROUP, cgroup, key, 0, path));
	g_ptr_array_add(census->cgroups, catalog_cgroup(census->catalog, key));
}

static void ask_engines(struct census *census)
{
	struct name_search *search = name_search_new(census->rootfs);

	for (unsigned int i = 0; i < census->cgroups->len; i++)
		name_search_add_path(search, ((struct cgroup *)census->cgroups->pdata[i])->path);
	name_search_start(search);
	name_search_collect(search, NAME_SEARCH_LONGEST_WAIT, &census->catalog->sink);
	name_search_free(search);
}

static bool is_covered(const GArray *found, const struct cgroup *cgroup)
{
	for (unsigned int i = 0; i < found->len; i++) {
		const struct selected_cgroup *known =
			&g_array_index(found, struct selected_cgroup, i);

		if (CGROUP_KEY_HIERARCHY(known->key) == CGROUP_KEY_HIERARCHY(cgroup->key) &&
		    cgroup_path_within(cgroup->path, known->path))
			return true;
	}
	return false;
}

static void match_name(struct census *census, const char *name, GArray *found)
{
	for (unsigned int i = 0; i < census->cgroups->len; i++) {
		const struct cgroup *cgroup = census->cgroups->pdata[i];

		if (is_covered(found, cgroup) || !is_called(census->catalog, cgroup, name))
			continue;
		add(found, cgroup->key, cgroup->path);
		census->selection->needs_engines |=
			cgroup->container.id && !g_str_has_prefix(cgroup->container.id, name);
	}
	if (found->len)
		g_ptr_array_add(census->selection->names, g_strdup(name));
}

static bool resolve(const struct hierarchies *hierarchies, struct census *census, const char *text,
		    GError **error)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct selected_cgroup));
	g_autofree char *under_root = g_build_filename(census->rootfs, text, NULL);
	g_autofree char *service = g_strconcat(text, SERVICE_SUFFIX, NULL);

	if (*text)
		match_path(hierarchies, text, found);
	if (*text && !found->len)
		match_path(hierarchies, under_root, found);
	if (!found->len && !census->selection->names->len)
		ask_engines(census);
	if (!found->len)
		match_name(census, text, found);
	if (!found->len)
		match_name(census, service, found);
	g_array_append_vals(census->selection->cgroups, found->data, found->len);
	return found->len ||
	       fail(error,
		    "no cgroup or running container is called '%s'\n"
		    "Give a path that exists now, such as its parent's, or record everything "
		    "and use `kmem report --filter`.",
		    text);
}

Selection *selection_resolve(const struct hierarchies *hierarchies, const char *rootfs,
			     char **wanted, GError **error)
{
	g_autoptr(Selection) selection = g_new0(Selection, 1);
	g_autoptr(GPtrArray) cgroups = g_ptr_array_new();
	struct census census = { selection, rootfs, catalog_new(), cgroups };
	bool resolved = true;

	selection->cgroups = g_array_new(FALSE, FALSE, sizeof(struct selected_cgroup));
	selection->names = g_ptr_array_new_with_free_func(g_free);
	g_array_set_clear_func(selection->cgroups, clear_selected);
	for (unsigned int hierarchy = 0; hierarchy < hierarchies->count; hierarchy++)
		hierarchies_walk(hierarchies, hierarchy, count_cgroup, &census);
	for (; resolved && *wanted; wanted++) {
		g_autofree char *text = g_strstrip(g_strdup(*wanted));

		resolved = resolve(hierarchies, &census, text, error);
	}
	catalog_free(census.catalog);
	return resolved ? g_steal_pointer(&selection) : NULL;
}

void selection_free(Selection *selection)
{
	if (!selection)
		return;
	g_array_unref(selection->cgroups);
	g_ptr_array_unref(selection->names);
	g_free(selection);
}

bool selection_within(const Selection *selection, unsigned int hierarchy)
{
	for (unsigned int i = 0; i < selection->cgroups->len; i++)
		if (CGROUP_KEY_HIERARCHY(
			    g_array_index(selection->cgroups, struct selected_cgroup, i).key) !=
		    hierarchy)
			return false;
	return true;
}
