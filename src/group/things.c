/* SPDX-License-Identifier: MIT */
#include "group/things.h"

const char *things_counted(Document *document, uint64_t count, const char *noun)
{
	g_autoptr(GString) text = g_string_new(NULL);
	/* In "descriptor in flight", it is the first word that takes the plural. */
	const char *rest = strstr(noun, " in ") ? strstr(noun, " in ") : strchr(noun, '\0');

	if (count)
		g_string_printf(text, "%" G_GUINT64_FORMAT " ", count);
	for (gssize at = (gssize)text->len - 4; at > 0; at -= 3)
		g_string_insert_c(text, at, ',');
	g_string_append_len(text, noun, rest - noun);
	if (count != 1 && g_str_has_suffix(text->str, "ry"))
		g_string_append(g_string_truncate(text, text->len - 1), "ies");
	else if (count != 1 && *noun != '[')
		g_string_append(text, g_str_has_suffix(text->str, "ch") ||
						      g_str_has_suffix(text->str, "s") ?
					      "es" :
					      "s");
	return document_text(document, "%s%s", text->str, rest);
}
