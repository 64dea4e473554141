/* SPDX-License-Identifier: MIT */
/* Reads JSON from a file that another user controls. */
#pragma once

#include <jansson.h>

/*
 * Returns the object or array in the regular file at @path under @root, for the caller to release.
 * NULL if the file is anything else (a symlink too), unreadable, malformed or larger than
 * @max_bytes. errno is then EACCES only if permission was denied.
 */
json_t *untrusted_json_load(const char *root, const char *path, size_t max_bytes);

/* Borrows the text of @value. NULL unless that is a string, not empty, and has no NUL in it. */
const char *untrusted_json_string(const json_t *value);
