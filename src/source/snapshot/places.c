/* SPDX-License-Identifier: MIT */
#include "source/snapshot/places.h"

#include "host/files.h"
#include "host/mounts.h"
#include "model/catalog.h"

/* A container's processes may all be in cgroups below its own. */
#define DEEPEST_SEARCH 2

struct overlay {
	uint32_t device;
	char **layers;
};

/* What one payer sees. */
struct outlook {
	GHashTable *mounts;
	GArray *overlays; /* that it has used */
};

struct places {
	GHashTable *host;
	GHashTable *by_namespace; /* of mounts_new(), by the name of the namespace */
	GHashTable *by_payer;	  /* struct outlook */
};

static GHashTable *read_mounts(uint64_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%" G_GUINT64_FORMAT "/mountinfo", pid);
	g_auto(GStrv) lines = host_read_lines(path);

	return mounts_new(lines);
}

static void overlay_clear(void *data)
{
	g_strfreev(((struct overlay *)data)->layers);
}

static void outlook_free(void *data)
{
	g_array_unref(((struct outlook *)data)->overlays);
	g_free(data);
}

static struct places *places_new(void)
{
	struct places *places = g_new(struct places, 1);

	/* Process 1 has the host's own paths, where a container would have them under /host. */
	*places = (struct places){ read_mounts(1),
				   g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							 (GDestroyNotify)g_hash_table_unref),
				   g_hash_table_new_full(NULL, NULL, NULL, outlook_free) };
	return places;
}

void places_free(struct places *places)
{
	if (!places)
		return;
	g_hash_table_unref(places->by_payer);
	g_hash_table_unref(places->by_namespace);
	g_hash_table_unref(places->host);
	g_free(places);
}

/* 0 if the cgroup at @directory has none. */
static uint64_t first_process(const char *directory, int depth)
{
	g_autofree char *processes = host_read("%s/cgroup.procs", directory);
	uint64_t pid = processes ? g_ascii_strtoull(processes, NULL, 10) : 0;
	g_autoptr(GDir) children = processes && !pid && depth && cgroup_has_children(directory) ?
					   g_dir_open(directory, 0, NULL) :
					   NULL;

	for (const char *name; children && !pid && (name = g_dir_read_name(children));) {
		g_autofree char *child = g_build_filename(directory, name, NULL);

		pid = first_process(child, depth - 1);
	}
	return pid;
}

static GHashTable *mounts_of(const struct accounts *accounts, const struct payer *payer)
{
	const struct charge *charge =
		payer->exited ? NULL : accounts_trusted(accounts, payer->cgroup);
	g_autofree char *directory =
		charge ? g_strconcat(accounts->charges->mount, charge->path, NULL) : NULL;
	uint64_t pid = directory ? first_process(directory, DEEPEST_SEARCH) : 0;
	g_autofree char *link = g_strdup_printf("/proc/%" G_GUINT64_FORMAT "/ns/mnt", pid);
	g_autofree char *namespace = pid ? g_file_read_link(link, NULL) : NULL;
	GHashTable *known = accounts->places->by_namespace;

	if (!namespace)
		return accounts->places->host;
	if (!g_hash_table_contains(known, namespace))
		g_hash_table_insert(known, g_strdup(namespace), read_mounts(pid));
	return g_hash_table_lookup(known, namespace);
}

static struct outlook *outlook_of(struct accounts *accounts, const struct payer *payer)
{
	struct outlook *outlook;

	if (!accounts->places)
		accounts->places = places_new();
	outlook = g_hash_table_lookup(accounts->places->by_payer, payer);
	if (!outlook) {
		outlook = g_new(struct outlook, 1);
		*outlook = (struct outlook){ mounts_of(accounts, payer),
					     g_array_new(FALSE, FALSE, sizeof(struct overlay)) };
		g_array_set_clear_func(outlook->overlays, overlay_clear);
		g_hash_table_insert(accounts->places->by_payer, (void *)payer, outlook);
	}
	return outlook;
}

/* Docker and Podman name a layer by a short link to it. */
static void resolve_link(char **layer)
{
	g_autofree char *outside = g_strconcat("/proc/1/root", *layer, NULL);
	g_autofree char *target = g_file_read_link(outside, NULL);
	g_autofree char *directory = g_path_get_dirname(*layer);

	if (!target || *directory != '/')
		return;
	g_free(*layer);
	*layer = g_canonicalize_filename(target, directory);
}

/* Only the host's own overlays count, since a tenant could name a layer that blocks its reader. */
void places_add_use(struct accounts *accounts, const struct payer *payer, uint32_t device)
{
	GArray *overlays = outlook_of(accounts, payer)->overlays;
	struct overlay overlay = { device };

	for (unsigned int i = 0; i < overlays->len; i++)
		if (g_array_index(overlays, struct overlay, i).device == device)
			return;
	overlay.layers = mounts_layers(accounts->places->host, device);
	for (char **layer = overlay.layers; layer && *layer; layer++)
		resolve_link(layer);
	if (overlay.layers)
		g_array_append_val(overlays, overlay);
}

static struct place find_in_mounts(const struct places *places, const struct outlook *outlook,
				   uint32_t device, const char *path)
{
	struct place place = { 0 };

	place.path = mounts_full_path(outlook->mounts, device, path, &place.point);
	if (!place.path)
		place.path = mounts_full_path(places->host, device, path, &place.point);
	if (!place.path)
		place.path = g_strdup(path);
	return place;
}

struct place places_find(struct accounts *accounts, const struct payer *payer, uint32_t device,
			 const char *path)
{
	const struct outlook *outlook = outlook_of(accounts, payer);
	g_autofree char *on_host = mounts_full_path(accounts->places->host, device, path, NULL);

	for (unsigned int i = 0; on_host && i < outlook->overlays->len; i++) {
		const struct overlay *overlay =
			&g_array_index(outlook->overlays, struct overlay, i);

		for (char **layer = overlay->layers; *layer; layer++) {
			size_t length = strlen(*layer);
			struct place place;

			if (length < 2 || !cgroup_path_within(on_host, *layer))
				continue;
			place = find_in_mounts(accounts->places, outlook, overlay->device,
					       on_host[length] ? on_host + length : "/");
			place.is_in_layer = true;
			return place;
		}
	}
	return find_in_mounts(accounts->places, outlook, device, path);
}
