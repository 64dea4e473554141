/* SPDX-License-Identifier: MIT */
/* Takes each input as a cgroup path, and as the state file and the settings of each engine. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "host/names/names.h"
#include "model/container.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static const char *const state_files[] = {
	"var/lib/docker/containers/" ID "/config.v2.json",
	"run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
	"var/lib/containers/storage/overlay-containers/containers.json",
	"etc/docker/daemon.json",
	"etc/containerd/config.toml",
	"etc/containers/storage.conf",
};

static char *root;

static void remove_root(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(state_files); i++) {
		g_autofree char *path = g_build_filename(root, state_files[i], NULL);

		while (strlen(path) > strlen(root)) {
			remove(path);
			*strrchr(path, '/') = '\0';
		}
	}
	remove(root);
}

static void create_root(void)
{
	root = g_dir_make_tmp("kmem-fuzz-XXXXXX", NULL);
	g_assert(root);
	atexit(remove_root);
	for (size_t i = 0; i < G_N_ELEMENTS(state_files); i++) {
		g_autofree char *path = g_build_filename(root, state_files[i], NULL);
		g_autofree char *directory = g_path_get_dirname(path);

		g_mkdir_with_parents(directory, 0700);
	}
}

static void fuzz_path(const char *text, size_t size)
{
	g_autofree char *path = g_strndup(text, size);
	struct container_path result;

	container_path_parse(path, &result);
	g_assert(result.name && *result.name);
	g_assert(!result.id || (result.kind == CONTAINER_GUEST && strlen(result.id) == strlen(ID)));
	container_path_clear(&result);
}

static void check_name(struct sink *sink, const struct note *note)
{
	g_assert(*note->container.name && g_utf8_validate(note->container.name, -1, NULL));
}

static void fuzz_state_file(const char *file, const char *text, size_t size)
{
	g_autofree char *path = g_build_filename(root, file, NULL);
	struct name_search *search = name_search_new(root);

	if (!g_file_set_contents_full(path, text, size, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
		abort();
	name_search_add(search, ID);
	name_search_start(search);
	name_search_collect(search, NAME_SEARCH_LONGEST_WAIT, &(struct sink){ check_name });
	name_search_free(search);
	remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *text = size ? (const char *)data : "";

	if (!root) {
		g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
		create_root();
	}
	fuzz_path(text, size);
	for (size_t i = 0; i < G_N_ELEMENTS(state_files); i++)
		fuzz_state_file(state_files[i], text, size);
	return 0;
}
