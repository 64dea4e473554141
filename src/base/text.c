/* SPDX-License-Identifier: MIT */
#include "base/text.h"

#include <fnmatch.h>

static bool is_printable(gunichar character)
{
	GUnicodeType type = g_unichar_type(character);

	/* This rules out format characters too, such as those that turn the text's direction. */
	return g_unichar_isprint(character) && type != G_UNICODE_LINE_SEPARATOR &&
	       type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

void text_append_printable(GString *out, const char *text, bool ascii)
{
	while (*text) {
		gunichar character = g_ascii_isprint(*text) ? (gunichar)*text :
							      g_utf8_get_char_validated(text, -1);

		if (g_ascii_isprint(*text)) {
			g_string_append_c(out, *text++);
		} else if (!ascii && g_unichar_validate(character) && is_printable(character)) {
			g_string_append_unichar(out, character);
			text = g_utf8_next_char(text);
		} else {
			g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
		}
	}
}

char *text_printable(const char *text)
{
	GString *out = g_string_new(NULL);

	text_append_printable(out, text, false);
	return g_string_free(out, FALSE);
}

bool text_matches_any(const char *text, const char *const *globs)
{
	for (; *globs; globs++)
		if (fnmatch(*globs, text, 0) == 0)
			return true;
	return false;
}

char *text_quote_for_shell(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!g_ascii_isalnum(*at) && !strchr("_-./=:,@+", *at))
			return g_shell_quote(text);
	return g_strdup(*text ? text : "''");
}

char *text_replace(const char *text, const char *pattern, const char *replacement)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	char *replaced = g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL);

	return replaced ? replaced : g_strdup(text);
}

char *text_hex(const void *bytes, size_t size)
{
	GString *hex = g_string_new(NULL);

	for (size_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", ((const unsigned char *)bytes)[i]);
	return g_string_free(hex, FALSE);
}

char **text_wrap(const char *text, unsigned int width, bool ascii)
{
	g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
	g_autoptr(GString) safe = g_string_new(NULL);
	char *line;

	text_append_printable(safe, text, ascii);
	for (line = safe->str; width && strlen(line) > width;) {
		char *space = memrchr(line, ' ', width + 1);

		if (!space)
			break;
		*space = '\0';
		g_strv_builder_add(lines, g_strchomp(line));
		line = g_strchug(space + 1);
	}
	g_strv_builder_add(lines, line);
	return g_strv_builder_end(lines);
}
