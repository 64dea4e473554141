/* SPDX-License-Identifier: MIT */
/* Prints documents in the format that the user chose, to the place that they chose. */
#pragma once

#include "cli/outfile.h"
#include "output/output.h"
#include "views/view.h"

struct format {
	const char *name;
	output_writer *write;
	enum audience audience;
	bool shows_warnings; /* or else they go to stderr */
	bool profile;	     /* it needs view_profile */
	bool binary;
};

/* @choices has '|' between them. The first stands for a @text of NULL. */
bool printer_parse_format(const char *text, const char *choices, const struct format **format,
			  GError **error);

extern const struct format *const format_table;

/* What suits @stream, and the user's locale and wishes. @height may be NULL. */
struct style printer_style(FILE *stream, unsigned int *height);

/* Prints and flushes. */
bool printer_print(Outfile *outfile, const struct format *format, const Document *document,
		   const struct style *style, GError **error);
