/* SPDX-License-Identifier: MIT */
#include "host/untrusted_json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNICODE_ESCAPE_LENGTH 6 /* \uXXXX */

/* Opening a device can have effects, so the file is pinned and examined before it is opened. */
static int open_regular(const char *path, size_t *size)
{
	int pinned = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	int fd = -1;

	if (pinned < 0)
		return -1;
	errno = EINVAL;
	if (!fstat(pinned, &status) && S_ISREG(status.st_mode) &&
	    status.st_size <= UNTRUSTED_JSON_MAX_BYTES) {
		g_autofree char *alias = g_strdup_printf("/proc/self/fd/%d", pinned);

		/* Without O_NONBLOCK, the owner's lease would hold the call up. */
		fd = open(alias, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		*size = status.st_size;
	}
	close(pinned);
	return fd;
}

char *untrusted_json_read(const char *path)
{
	size_t size = 0, filled = 0;
	int fd = open_regular(path, &size);
	char *text;

	if (fd < 0)
		return NULL;
	text = g_malloc(size + 1);
	while (filled < size) {
		ssize_t count = TEMP_FAILURE_RETRY(read(fd, text + filled, size - filled));

		if (count <= 0)
			break;
		filled += count;
	}
	close(fd);
	text[filled] = '\0';
	return text;
}

/* The UTF-16 unit of a leading "\uXXXX", or -1. */
static int escaped_unit(const char *text)
{
	int unit = 0;

	if (text[0] != '\\' || text[1] != 'u')
		return -1;
	for (int i = 2; i < UNICODE_ESCAPE_LENGTH; i++) {
		if (!g_ascii_isxdigit(text[i]))
			return -1;
		unit = unit * 16 + g_ascii_xdigit_value(text[i]);
	}
	return unit;
}

static bool is_high_surrogate(int unit)
{
	return unit >= 0xd800 && unit <= 0xdbff;
}

static bool is_low_surrogate(int unit)
{
	return unit >= 0xdc00 && unit <= 0xdfff;
}

/*
 * Returns the length of the escape at @text, or 0 if JSON has no such escape. Replaces a lone
 * surrogate, on which json-glib 1.6 aborts, and a NUL, which would cut the string short.
 */
static size_t screen_escape(char *text)
{
	static const char replacement[UNICODE_ESCAPE_LENGTH] = { '\\', 'u', 'f', 'f', 'f', 'd' };
	int unit = escaped_unit(text);

	if (unit < 0)
		return text[1] && strchr("\"\\/bfnrt", text[1]) ? 2 : 0;
	if (is_high_surrogate(unit) && is_low_surrogate(escaped_unit(text + UNICODE_ESCAPE_LENGTH)))
		return 2 * UNICODE_ESCAPE_LENGTH;
	if (!unit || is_high_surrogate(unit) || is_low_surrogate(unit))
		memcpy(text, replacement, sizeof(replacement));
	return UNICODE_ESCAPE_LENGTH;
}

/* Returns the closing quote of the string that opens at @text, or NULL. */
static char *screen_string(char *text)
{
	for (text++; *text != '"';) {
		size_t length = *text == '\\' ? screen_escape(text) : 1;

		if (!*text || !length)
			return NULL;
		text += length;
	}
	return text;
}

/*
 * Applies the limits, since json-glib has none. It also accepts comments and single quotes, which
 * could hide brackets from this count, so only JSON's own characters may stand outside strings.
 */
static bool screen(char *text)
{
	unsigned int members[UNTRUSTED_JSON_MAX_DEPTH + 1] = { 0 };
	unsigned int depth = 0, values = 0;

	for (; *text; text++) {
		switch (*text) {
		case '"':
			text = screen_string(text);
			if (!text)
				return false;
			break;
		case '{':
		case '[':
			if (++depth > UNTRUSTED_JSON_MAX_DEPTH)
				return false;
			members[depth] = 0;
			values++;
			break;
		case '}':
		case ']':
			if (!depth)
				return false;
			if (!--depth)
				return !text[1 + strspn(text + 1, " \t\r\n")];
			break;
		case ':':
			if (++members[depth] > UNTRUSTED_JSON_MAX_MEMBERS)
				return false;
			break;
		case ',':
			values++;
			break;
		default:
			if (!strchr(" \t\r\n0123456789+-.Etruefalsn", *text))
				return false;
		}
		if (values > UNTRUSTED_JSON_MAX_VALUES)
			return false;
	}
	return false;
}

JsonNode *untrusted_json_parse(const char *text)
{
	g_autoptr(JsonParser) parser = NULL;
	g_autofree char *screened = NULL;
	JsonNode *root;

	if (!text)
		return NULL;
	screened = g_utf8_make_valid(text, -1);
	if (!screen(screened))
		return NULL;
	parser = json_parser_new();
	if (!json_parser_load_from_data(parser, screened, -1, NULL))
		return NULL;
	root = json_parser_get_root(parser);
	return root ? json_node_copy(root) : NULL;
}

JsonNode *untrusted_json_member(JsonNode *node, const char *name)
{
	if (!node || !JSON_NODE_HOLDS_OBJECT(node))
		return NULL;
	return json_object_get_member(json_node_get_object(node), name);
}

JsonNode *untrusted_json_element(JsonNode *node, guint index)
{
	if (!node || !JSON_NODE_HOLDS_ARRAY(node) ||
	    index >= json_array_get_length(json_node_get_array(node)))
		return NULL;
	return json_array_get_element(json_node_get_array(node), index);
}

const char *untrusted_json_string(JsonNode *node)
{
	const char *text;

	if (!node || json_node_get_value_type(node) != G_TYPE_STRING)
		return NULL;
	text = json_node_get_string(node);
	return text && *text ? text : NULL;
}
