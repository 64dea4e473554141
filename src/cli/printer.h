/* SPDX-License-Identifier: MIT */
/* Prints documents in the format that the user chose, to the place that they chose. */
#pragma once

#include "cli/outfile.h"
#include "output/output.h"

/* The formats for documents of @kinds, with '|' between them. The caller frees the result. */
char *printer_format_names(unsigned int kinds);

/* Chooses among those. A @text of NULL gives the first. */
bool printer_parse_format(const char *text, unsigned int kinds, const struct format **format,
			  GError **error);

/* What suits @stream, and the user's locale and wishes. @height may be NULL. */
struct style printer_style(FILE *stream, unsigned int *height);

/* Prints, and publishes @outfile. */
bool printer_print(Outfile *outfile, const struct format *format, const Document *document,
		   const struct style *style, GError **error);
