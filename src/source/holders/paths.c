/* SPDX-License-Identifier: MIT */
#include "source/holders/paths.h"

#include <limits.h>

char *paths_of(const struct walk *walk, uint64_t mount, uint64_t dentry)
{
	Reader *reader = walk->reader;
	uint64_t root_mount = AROUND(reader, FIELD(reader, walk->root, path, mnt), mount, mnt);
	uint64_t root = FIELD(reader, walk->root, path, dentry);
	g_autoptr(GString) path = g_string_new(NULL);

	for (int step = 0; step < PATH_MAX && path->len < PATH_MAX; step++) {
		bool is_mounted_here = dentry == FIELD(reader, PLACE(reader, mount, mount, mnt),
						       vfsmount, mnt_root);
		uint64_t above = FIELD(reader, mount, mount, mnt_parent);
		uint64_t parent = FIELD(reader, dentry, dentry, d_parent);
		g_autofree char *name = NULL;

		if ((dentry == root && mount == root_mount) || (is_mounted_here && above == mount))
			return g_strdup(path->len ? path->str : "/");
		if (is_mounted_here) {
			dentry = FIELD(reader, mount, mount, mnt_mountpoint);
			mount = above;
			continue;
		}
		name = kernel_read_name(
			reader->memory,
			FIELD(reader, PLACE(reader, dentry, dentry, d_name), qstr, name));
		if (!name || parent == dentry)
			return NULL;
		g_string_prepend_c(g_string_prepend(path, name), '/');
		dentry = parent;
	}
	return NULL;
}

char *paths_describe_file(const struct walk *walk, uint64_t file)
{
	Reader *reader = walk->reader;
	uint64_t place = PLACE(reader, file, file, f_path);
	uint64_t mount = AROUND(reader, FIELD(reader, place, path, mnt), mount, mnt);
	uint64_t dentry = FIELD(reader, place, path, dentry);
	g_autofree char *path = paths_of(walk, mount, dentry);
	g_autofree char *directory = path ? g_path_get_dirname(path) : NULL;

	if (!path || walk->scan->request.details)
		return g_steal_pointer(&path);
	return g_strconcat("a file in ", directory, NULL);
}

const char *paths_descriptor(const struct walk *walk, const struct sighting *sighting)
{
	g_autofree char *text = g_strdup_printf("fd %d, ", sighting->descriptor);

	return sighting->descriptor < 0 ? "" : g_string_chunk_insert_const(walk->strings, text);
}
