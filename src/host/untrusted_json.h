/* SPDX-License-Identifier: MIT */
/* Reads JSON that another user controls, within fixed limits of size and shape. */
#pragma once

#include <json-glib/json-glib.h>

#define UNTRUSTED_JSON_MAX_BYTES (8 << 20)
#define UNTRUSTED_JSON_MAX_DEPTH 32
#define UNTRUSTED_JSON_MAX_VALUES 200000
/* In one object. json-glib takes quadratic time over keys that repeat or collide. */
#define UNTRUSTED_JSON_MAX_MEMBERS 4096

/*
 * Returns the text of the regular file at @path, for the caller to free. NULL if it is anything
 * else (a symlink too), unreadable or too large. errno is then EACCES only if permission was
 * denied.
 */
char *untrusted_json_read(const char *path);

/*
 * Returns an object or array for the caller to unref. NULL if @text is NULL, malformed or past a
 * limit. Its strings are valid UTF-8: U+FFFD replaces what was not.
 */
JsonNode *untrusted_json_parse(const char *text);

/* These borrow from @node, which may be NULL. They return NULL where the type is not as asked. */
JsonNode *untrusted_json_member(JsonNode *node, const char *name);
JsonNode *untrusted_json_element(JsonNode *node, guint index);
/* An empty string counts as none. */
const char *untrusted_json_string(JsonNode *node);
