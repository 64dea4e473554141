/* SPDX-License-Identifier: MIT */
#include "output/json.h"

#define SCHEMA 1

static void append_string(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	while (*text) {
		gunichar character = g_utf8_get_char_validated(text, -1);

		if (!g_unichar_validate(character)) {
			/* Spelled out, so that two such names stay two. */
			g_string_append_printf(out, "\\\\x%02x", (unsigned char)*text++);
			continue;
		}
		if (character == '"' || character == '\\')
			g_string_append_c(g_string_append_c(out, '\\'), (char)character);
		else if (character == '<' || (character <= 0xffff && !g_unichar_isprint(character)))
			g_string_append_printf(out, "\\u%04x", character);
		else
			g_string_append_unichar(out, character);
		text = g_utf8_next_char(text);
	}
	g_string_append_c(out, '"');
}

void json_append_cell(GString *out, struct cell cell, enum unit unit)
{
	if (cell.type == CELL_NULL) {
		g_string_append(out, "null");
	} else if (cell.type == CELL_TEXT) {
		append_string(out, cell.text);
	} else if (unit == UNIT_FLAG) {
		g_string_append(out, cell.number ? "true" : "false");
	} else if (cell.type == CELL_SERIES) {
		cell_append(g_string_append_c(out, '['), cell);
		g_string_append_c(out, ']');
	} else {
		cell_append(out, cell);
	}
}

static void put_members(FILE *out, const struct table *table, const struct table_row *row)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = 0; i < table->columns->len; i++) {
		g_string_append(text, i ? ", " : "");
		append_string(text, table_column(table, i)->name);
		json_append_cell(g_string_append(text, ": "), *table_row_cell(row, i),
				 table_column(table, i)->unit);
	}
	fputs(text->str, out);
}

static const char *gap_for(const struct style *style)
{
	return style->streaming ? " " : "\n ";
}

static void put_objects(FILE *out, const struct table *table, const struct style *style)
{
	fputc('[', out);
	for (unsigned int i = 0; i < table->rows->len; i++) {
		fprintf(out, "%s%s{", i ? "," : "", gap_for(style));
		put_members(out, table, table->rows->pdata[i]);
		fputc('}', out);
	}
	fputc(']', out);
}

void json_write(FILE *out, const Document *document, const struct style *style,
		void (*put_table)(FILE *out, const struct table *table, const struct style *style))
{
	const char *gap = gap_for(style);
	g_autoptr(GString) warnings = g_string_new(NULL);

	for (unsigned int i = 0; i < document->warnings->len; i++)
		append_string(g_string_append(warnings, i ? ", " : ""),
			      document->warnings->pdata[i]);
	fprintf(out, "{\"schema\": %d,%s\"summary\": {", SCHEMA, gap);
	put_members(out, document->summary, document->summary->rows->pdata[0]);
	fprintf(out, ", \"warnings\": [%s]}", warnings->str);
	for (unsigned int i = 0; i < document->tables->len; i++) {
		const struct table *table = document->tables->pdata[i];

		fprintf(out, ",%s\"%s\": ", gap, table->name);
		put_table(out, table, style);
	}
	fputs("}\n", out);
}

static void write_document(FILE *out, const Document *document, const struct style *style)
{
	json_write(out, document, style, put_objects);
}

const struct format format_json = {
	.name = "json",
	.kind = DOCUMENT_ANY,
	.audience = FOR_PROGRAMS,
	.shows_warnings = true,
	.write = write_document,
};
