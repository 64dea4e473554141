/* SPDX-License-Identifier: MIT */
#include "host/engine_settings.h"

#include "host/rootfs.h"
#include "host/untrusted_json.h"

#define MAX_SETTINGS_BYTES (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Both Docker and TOML's readers take a file that an editor has begun with a byte order mark. */
static char *read_settings(const char *root, const char *path)
{
	GString *text = rootfs_read(root, path, 0, MAX_SETTINGS_BYTES);

	if (text && g_str_has_prefix(text->str, BYTE_ORDER_MARK))
		g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
	return text ? g_string_free(text, FALSE) : NULL;
}

static char *docker_root_in(const char *root, const char *path)
{
	g_autofree char *text = read_settings(root, path);
	json_auto_t *settings = text ? json_loads(text, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
	const json_t *value = json_object_get(settings, "data-root");

	/* It was called "graph" until Docker 23. */
	return g_strdup(untrusted_json_string(value ? value : json_object_get(settings, "graph")));
}

char *engine_docker_root(const char *root, const char *home)
{
	return docker_root_in(root, "etc/docker/daemon.json");
}

char *engine_rootless_docker_root(const char *root, const char *home)
{
	g_autofree char *path = g_build_filename(home, ".config/docker/daemon.json", NULL);

	return docker_root_in(root, path);
}

/* The text of the first group of @pattern. */
static char *extract(const char *pattern, const char *text, size_t size)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return g_regex_match_full(regex, text, (gssize)size, 0, 0, &match, NULL) ?
		       g_match_info_fetch(match, 1) :
		       NULL;
}

char *engine_docker_root_by_flag(const char *root, const char *home)
{
	g_autofree char *pid = read_settings(root, "run/docker.pid");
	g_autofree char *path = NULL;
	g_autofree char *words = NULL;
	size_t size;

	if (!pid)
		return NULL;
	path = g_strdup_printf("/proc/%" G_GUINT64_FORMAT "/cmdline",
			       g_ascii_strtoull(pid, NULL, 10));
	return g_file_get_contents(path, &words, &size, NULL) ?
		       extract("\\x00--data-root[=\\x00]([^\\x00]+)", words, size) :
		       NULL;
}

/* The line `KEY = "PATH"` of a TOML file. */
#define TOML_PATH(key) "^[ \t]*" key "[ \t]*=[ \t]*[\"'](/[^\"'\n]*)[\"']"

char *engine_containerd_state(const char *root, const char *home)
{
	g_autofree char *text = read_settings(root, "etc/containerd/config.toml");
	g_auto(GStrv) tables = text ? g_regex_split_simple("^[ \t]*\\[", text,
							   G_REGEX_MULTILINE | G_REGEX_RAW, 0) :
				      NULL;

	/* A plugin's table may have a key of this name too. */
	return tables && *tables ? extract(TOML_PATH("state"), *tables, strlen(*tables)) : NULL;
}

char *engine_storage_root(const char *root, const char *home)
{
	g_autofree char *text = read_settings(root, "etc/containers/storage.conf");

	return text ? extract(TOML_PATH("graphroot"), text, strlen(text)) : NULL;
}
