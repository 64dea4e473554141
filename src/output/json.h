/* SPDX-License-Identifier: MIT */
/* The parts of the JSON format that the HTML page shares. */
#pragma once

#include "output/output.h"

/* '<' is escaped as well, so that the text can stand inside an HTML script element. */
void json_append_cell(GString *out, struct cell cell, enum unit unit);

/* Writes the document, and leaves the value of each table to @put_table. */
void json_write(FILE *out, const Document *document, const struct style *style,
		void (*put_table)(FILE *out, const struct table *table, const struct style *style));
