/* SPDX-License-Identifier: MIT */
#include "host/mounts.h"

#include <stdio.h>

#include "model/catalog.h"

#define MINOR_BITS 20

struct mount {
	char *root; /* the directory of the filesystem that it shows */
	char *point;
	char *overlay; /* its options, if it is one; else NULL */
};

static void mount_clear(void *data)
{
	g_free(((struct mount *)data)->root);
	g_free(((struct mount *)data)->point);
	g_free(((struct mount *)data)->overlay);
}

/* "36 25 8:1 /srv /mnt/with\040space rw shared:9 - ext4 /dev/sda1 rw" */
static void add_line(GHashTable *mounts, const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, " ", 6);
	unsigned int major, minor;
	GArray *list;

	if (g_strv_length(fields) != 6 || sscanf(fields[2], "%u:%u", &major, &minor) != 2)
		return;
	list = g_hash_table_lookup(mounts, KEY(major << MINOR_BITS | minor));
	if (!list) {
		list = g_array_new(FALSE, FALSE, sizeof(struct mount));
		g_array_set_clear_func(list, mount_clear);
		g_hash_table_insert(mounts, KEY(major << MINOR_BITS | minor), list);
	}
	g_array_append_vals(list,
			    &(struct mount){ g_strcompress(fields[3]), g_strcompress(fields[4]),
					     g_strdup(strstr(fields[5], " - overlay ")) },
			    1);
}

GHashTable *mounts_new(char **lines)
{
	GHashTable *mounts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);

	for (; *lines; lines++)
		add_line(mounts, *lines);
	return mounts;
}

char *mounts_full_path(GHashTable *mounts, uint32_t device, const char *path, const char **point)
{
	const GArray *list = g_hash_table_lookup(mounts, KEY(device));
	const struct mount *widest = NULL;
	const char *below;

	/* The mount that shows the most is the host's own, and the others are binds of it. */
	for (unsigned int i = 0; list && i < list->len; i++) {
		const struct mount *mount = &g_array_index(list, struct mount, i);

		if (cgroup_path_within(path, mount->root) &&
		    (!widest || strlen(mount->root) < strlen(widest->root)))
			widest = mount;
	}
	if (!widest)
		return NULL;
	if (point)
		*point = widest->point;
	below = path + strlen(widest->root);
	return g_build_filename(widest->point, *below ? below : NULL, NULL);
}

/* " - overlay overlay rw,lowerdir=/a:/b,upperdir=/c,workdir=/d", or with "lowerdir+=" for each. */
char **mounts_layers(GHashTable *mounts, uint32_t device)
{
	const GArray *list = g_hash_table_lookup(mounts, KEY(device));
	const char *overlay = list ? g_array_index(list, struct mount, 0).overlay : NULL;
	g_auto(GStrv) options = overlay ? g_strsplit(overlay, ",", -1) : NULL;
	g_autoptr(GStrvBuilder) layers = g_strv_builder_new();

	for (char **option = options; option && *option; option++) {
		const char *value = strchr(*option, '=');
		g_auto(GStrv) paths = NULL;

		if (!value || !(g_str_has_prefix(*option, "lowerdir") ||
				g_str_has_prefix(*option, "upperdir")))
			continue;
		paths = g_strsplit(value + 1, ":", -1);
		for (char **path = paths; *path; path++) {
			g_autofree char *plain = g_strcompress(*path);

			g_strv_builder_add(layers, plain);
		}
	}
	return overlay ? g_strv_builder_end(layers) : NULL;
}
