/* SPDX-License-Identifier: MIT */
#include "output/output.h"

/* The files in html/, built in by tools/embed. */
extern const char page_html[], page_css[], page_js[];

void html_write(FILE *out, const Document *document, const struct style *style)
{
	for (const char *at = page_html; *at;) {
		if (g_str_has_prefix(at, "@CSS@")) {
			fputs(page_css, out);
		} else if (g_str_has_prefix(at, "@SCRIPT@")) {
			fputs(page_js, out);
		} else if (g_str_has_prefix(at, "@DATA@")) {
			json_write(out, document, style);
		} else {
			fputc(*at++, out);
			continue;
		}
		at = strchr(at + 1, '@') + 1;
	}
}
