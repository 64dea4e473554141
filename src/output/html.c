/* SPDX-License-Identifier: MIT */
#include "output/output.h"

/* The files in html/, built in by tools/embed. */
extern const char page_html[], page_css[], page_js[];

static void write_document(FILE *out, const Document *document, const struct style *style)
{
	for (const char *at = page_html; *at;) {
		if (g_str_has_prefix(at, "@CSS@")) {
			fputs(page_css, out);
		} else if (g_str_has_prefix(at, "@SCRIPT@")) {
			fputs(page_js, out);
		} else if (g_str_has_prefix(at, "@DATA@")) {
			format_json.write(out, document, style);
		} else {
			fputc(*at++, out);
			continue;
		}
		at = strchr(at + 1, '@') + 1;
	}
}

const struct format format_html = {
	.name = "html",
	.kind = DOCUMENT_PROFILE,
	.audience = FOR_PROGRAMS,
	.shows_warnings = true,
	.write = write_document,
};
