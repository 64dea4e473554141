/* SPDX-License-Identifier: MIT */
#include "host/cgroups.h"

#include <dirent.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "host/boot.h"
#include "host/files.h"

/* A directory has two, and one more for each directory in it. */
#define LINKS_OF_A_LEAF 2

static bool list_has(const char *list, const char *item)
{
	g_auto(GStrv) items = g_strsplit(list, ",", -1);

	return g_strv_contains((const char *const *)items, item);
}

static void consider_mount(struct hierarchy *hierarchy, char **fields)
{
	g_autofree char *point = g_strcompress(fields[4]);
	g_autofree char *device = NULL;
	struct stat status;

	if (stat(point, &status) < 0)
		return;
	/* Another mount may cover it. */
	device = g_strdup_printf("%u:%u", major(status.st_dev), minor(status.st_dev));
	if (!g_str_equal(device, fields[2]))
		return;
	if (!hierarchy->own_mount && g_str_equal(fields[3], "/"))
		hierarchy->own_mount = g_intern_string(point);
	if (!hierarchy->mount && status.st_ino == ROOT_CGROUP_ID)
		hierarchy->mount = g_intern_string(point);
}

/*
 * In a container, the whole tree is the one under the host's root. A line reads:
 * "36 25 0:30 / /sys/fs/cgroup/memory rw shared:9 - cgroup cgroup rw,memory"
 */
static void find_mounts(char **mounts, struct hierarchy *hierarchy)
{
	g_autofree char *controller =
		g_strndup(hierarchy->controllers, strcspn(hierarchy->controllers, ","));

	for (char **line = mounts; *line; line++) {
		const char *tail = strstr(*line, hierarchy->id ? " - cgroup " : " - cgroup2 ");
		g_auto(GStrv) fields = tail ? g_strsplit(*line, " ", 6) : NULL;

		if (tail && g_strv_length(fields) == 6 &&
		    (!hierarchy->id || list_has(strrchr(tail, ' ') + 1, controller)))
			consider_mount(hierarchy, fields);
	}
	hierarchy->is_whole = hierarchy->mount;
	if (!hierarchy->mount)
		hierarchy->mount = hierarchy->own_mount;
}

static void add_v1(struct hierarchies *hierarchies, char **lines, bool memory)
{
	for (char **line = lines; *line && hierarchies->count < LIMIT_HIERARCHIES; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

		if (g_strv_length(fields) != 3 || !*fields[1] ||
		    list_has(fields[1], "memory") != memory)
			continue;
		if (memory)
			hierarchies->memory_hierarchy = hierarchies->count;
		if (list_has(fields[1], "perf_event"))
			hierarchies->perf_hierarchy = hierarchies->count;
		hierarchies->all[hierarchies->count++] = (struct hierarchy){
			.id = g_ascii_strtoull(fields[0], NULL, 10),
			.controllers = g_intern_string(fields[1]),
			.own_path = g_intern_string(fields[2]),
		};
	}
}

void hierarchies_read(struct hierarchies *hierarchies)
{
	g_auto(GStrv) lines = host_read_lines("/proc/self/cgroup");
	g_auto(GStrv) mounts = host_read_lines("/proc/self/mountinfo");

	*hierarchies = (struct hierarchies){ .all[HIERARCHY_UNIFIED].controllers = "", .count = 1 };
	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(*line, "0::") && !hierarchies->all[HIERARCHY_UNIFIED].own_path)
			hierarchies->all[HIERARCHY_UNIFIED].own_path =
				g_intern_string(*line + strlen("0::"));
	add_v1(hierarchies, lines, true);
	add_v1(hierarchies, lines, false);
	for (unsigned int hierarchy = 0; hierarchy < hierarchies->count; hierarchy++)
		find_mounts(mounts, &hierarchies->all[hierarchy]);
}

int hierarchies_index(const struct hierarchies *hierarchies, uint64_t id)
{
	for (unsigned int hierarchy = 0; hierarchy < hierarchies->count; hierarchy++)
		if (hierarchies->all[hierarchy].id == id)
			return (int)hierarchy;
	return -1;
}

const char *hierarchies_layout(const struct hierarchies *hierarchies)
{
	if (hierarchies->all[HIERARCHY_UNIFIED].mount)
		return hierarchies->count > 1 ? "hybrid" : "v2";
	return hierarchies->count > 1 ? "v1" : "none";
}

bool hierarchies_perf_is_blind(const struct hierarchies *hierarchies)
{
	const char *mount = hierarchies->all[HIERARCHY_UNIFIED].mount;
	g_autofree char *enabled = mount ? host_read("%s/cgroup.subtree_control", mount) : NULL;

	/* Mounting a v1 hierarchy wakes perf's controller just as well. */
	return hierarchies->count == 1 && enabled && !*g_strstrip(enabled);
}

bool hierarchies_charge_kernel_memory(const struct hierarchies *hierarchies)
{
	const char *mount = hierarchies->all[HIERARCHY_UNIFIED].mount;
	g_autofree char *enabled = mount ? host_read("%s/cgroup.subtree_control", mount) : NULL;

	if (boot_turns_off_kernel_charges())
		return false;
	if (hierarchies->memory_hierarchy != HIERARCHY_UNIFIED)
		return true;
	/* Out of sight, v2 is taken to be as nearly every host has it, unless v1 is in use. */
	return enabled ? strstr(enabled, "memory") != NULL : hierarchies->count == 1;
}

uint64_t hierarchies_key(const struct hierarchies *hierarchies, unsigned int hierarchy,
			 const char *path)
{
	const char *mount = hierarchies->all[hierarchy].mount;
	g_autofree char *directory = mount ? g_strconcat(mount, path, NULL) : NULL;
	struct stat status;

	if (g_str_equal(path, "/"))
		return CGROUP_KEY(hierarchy, ROOT_CGROUP_ID);
	if (!directory || stat(directory, &status) < 0 || !S_ISDIR(status.st_mode))
		return 0;
	return CGROUP_KEY(hierarchy, status.st_ino);
}

bool cgroup_has_children(const char *directory)
{
	struct stat status;

	return stat(directory, &status) == 0 && status.st_nlink != LINKS_OF_A_LEAF;
}

void hierarchies_walk(const struct hierarchies *hierarchies, unsigned int hierarchy,
		      void (*visit)(uint64_t key, const char *path, void *data), void *data)
{
	const char *mount = hierarchies->all[hierarchy].mount;
	GQueue pending = G_QUEUE_INIT;

	visit(CGROUP_KEY(hierarchy, ROOT_CGROUP_ID), "/", data);
	if (mount)
		g_queue_push_tail(&pending, g_strdup(""));
	while (pending.length) {
		g_autofree char *parent = g_queue_pop_head(&pending);
		g_autofree char *directory = g_strconcat(mount, parent, NULL);
		DIR *dir = cgroup_has_children(directory) ? opendir(directory) : NULL;

		for (const struct dirent *entry; dir && (entry = readdir(dir));) {
			char *path;

			if (entry->d_type != DT_DIR || g_str_equal(entry->d_name, ".") ||
			    g_str_equal(entry->d_name, ".."))
				continue;
			path = g_strconcat(parent, "/", entry->d_name, NULL);
			visit(CGROUP_KEY(hierarchy, entry->d_ino), path, data);
			g_queue_push_tail(&pending, path);
		}
		if (dir)
			closedir(dir);
	}
}
