/* SPDX-License-Identifier: MIT */
/*
 * Finds the directories that the container engines use, wherever those are. An engine mounts each
 * running container's root below its directory, so the host's mounts lead to it.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#define CONTAINERD_TASKS "io.containerd.runtime.v2.task"

struct engine_search {
	const char *root;
	const char *home; /* of the user, for a rootless engine */
	GPtrArray *found; /* paths within @root; it owns them */
};

/* Each fails if a file of settings is there and cannot be read. What it found still holds. */
bool engine_docker_roots(const struct engine_search *search, GError **error);
bool engine_rootless_docker_roots(const struct engine_search *search, GError **error);
bool engine_containerd_states(const struct engine_search *search, GError **error);
bool engine_storage_roots(const struct engine_search *search, GError **error);

/* Borrows the text of @value. NULL unless that is a string, not empty, and has no NUL in it. */
static inline const char *engine_text(const json_t *value)
{
	const char *text = json_string_value(value);

	return text && *text && strlen(text) == json_string_length(value) ? text : NULL;
}
