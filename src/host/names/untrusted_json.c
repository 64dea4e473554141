/* SPDX-License-Identifier: MIT */
#include "host/names/untrusted_json.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "host/rootfs.h"

/*
 * Jansson would otherwise refuse a whole file for an unlimited rlimit, which is 2^64 - 1, or for a
 * NUL in a label. It refuses bad UTF-8, and nesting deep enough to endanger the stack.
 */
#define PARSER_FLAGS (JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

json_t *untrusted_json_load(const char *root, const char *path, size_t max_bytes)
{
	g_autoptr(GString) text = rootfs_read(root, path, O_NOFOLLOW, max_bytes);
	json_t *value;

	if (!text)
		return NULL;
	value = json_loadb(text->str, text->len, PARSER_FLAGS, NULL);
	errno = 0;
	return value;
}

const char *untrusted_json_string(const json_t *value)
{
	const char *text = json_string_value(value);

	return text && *text && strlen(text) == json_string_length(value) ? text : NULL;
}
