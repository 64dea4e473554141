/* SPDX-License-Identifier: MIT */
#include "host/names/engine_directories.h"

#include <errno.h>

#include "base/error.h"
#include "host/access.h"
#include "host/files.h"
#include "host/rootfs.h"

#define MAX_SETTINGS_BYTES (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Adds the first group of each match of @pattern, once. */
static void add_matches(GPtrArray *found, const char *pattern, const char *text, size_t size)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	for (g_regex_match_full(regex, text, (gssize)size, 0, 0, &match, NULL);
	     g_match_info_matches(match); g_match_info_next(match, NULL)) {
		g_autofree char *escaped = g_match_info_fetch(match, 1);
		g_autofree char *path = g_strcompress(escaped);

		if (!g_ptr_array_find_with_equal_func(found, path, g_str_equal, NULL))
			g_ptr_array_add(found, g_steal_pointer(&path));
	}
}

/*
 * Adds each directory that has a mount point matching @below under it. A user can mount FUSE at any
 * path in a home, so those mounts prove nothing.
 */
static void add_mounted(const struct engine_search *search, const char *below)
{
	g_autofree char *pattern =
		g_strdup_printf("^(?:\\S+ ){4}(\\S*?)/(?:%s) .* - (?!fuse)", below);
	g_autofree char *mounts = host_read("%s/proc/1/mountinfo", search->root);

	/* A pod that has only a few of the host's directories still shares its processes. */
	if (!mounts)
		mounts = host_read("/proc/1/mountinfo");
	if (mounts)
		add_matches(search->found, pattern, mounts, strlen(mounts));
}

static bool add_docker_setting(const struct engine_search *search, const char *path, GError **error)
{
	g_autofree char *shown = g_build_filename(search->root, path, NULL);
	g_autoptr(GString) text = rootfs_read(search->root, path, 0, MAX_SETTINGS_BYTES);
	json_auto_t *settings = NULL;
	const json_t *value;
	json_error_t fault;

	if (!text)
		return errno == ENOENT || errno == ENOTDIR ||
		       fail_errno(error,
				  errno == EACCES ? access_remedy("CAP_DAC_READ_SEARCH") :
						    "It must be a regular file of at most 1 MiB.",
				  "cannot read %s", shown);
	/* Docker takes a file that an editor has begun with a byte order mark, and an empty one. */
	if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
		g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
	if (!*g_strstrip(text->str))
		return true;
	settings = json_loads(text->str, JSON_DECODE_INT_AS_REAL, &fault);
	if (!settings)
		return fail(
			error,
			"%s is not JSON, from line %d on\nMend it. Docker will not start with it either.",
			shown, fault.line);
	value = json_object_get(settings, "data-root");
	/* It was called "graph" until Docker 23. */
	value = value ? value : json_object_get(settings, "graph");
	if (engine_text(value))
		g_ptr_array_add(search->found, g_strdup(engine_text(value)));
	return true;
}

static void add_docker_flag(const struct engine_search *search)
{
	g_autoptr(GString) pid = rootfs_read(search->root, "run/docker.pid", 0, MAX_SETTINGS_BYTES);
	g_autofree char *path = NULL;
	g_autofree char *words = NULL;
	size_t size;

	if (!pid)
		return;
	path = g_strdup_printf("/proc/%" G_GUINT64_FORMAT "/cmdline",
			       g_ascii_strtoull(pid->str, NULL, 10));
	if (g_file_get_contents(path, &words, &size, NULL))
		add_matches(search->found, "\\x00--data-root[=\\x00]([^\\x00]+)", words, size);
}

/* With userns-remap the directory is one level down. The drivers btrfs and vfs mount nothing. */
bool engine_docker_roots(const struct engine_search *search, GError **error)
{
	add_mounted(search, "overlay2/[^/ ]+/merged|rootfs/[^/ ]+/[0-9a-f]{64}|zfs/graph/[^/ ]+");
	add_docker_flag(search);
	return add_docker_setting(search, "etc/docker/daemon.json", error);
}

bool engine_rootless_docker_roots(const struct engine_search *search, GError **error)
{
	g_autofree char *path = g_build_filename(search->home, ".config/docker/daemon.json", NULL);

	return add_docker_setting(search, path, error);
}

bool engine_containerd_states(const struct engine_search *search, GError **error)
{
	add_mounted(search, CONTAINERD_TASKS "/[^/ ]+/[^/ ]+/rootfs");
	return true;
}

bool engine_storage_roots(const struct engine_search *search, GError **error)
{
	add_mounted(search, "overlay/[^/ ]+/merged|[a-z0-9]+-containers/[^/ ]+/userdata/shm");
	return true;
}
