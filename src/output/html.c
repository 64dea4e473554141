/* SPDX-License-Identifier: MIT */
#include "output/json.h"

/* The files in html/, built in by tools/embed. */
extern const char page_html[], page_css[], page_js[];

/* A table's distinct texts, as a JSON array's elements. */
struct words {
	GHashTable *indexes;
	GString *list;
};

static void append_word(GString *out, const struct words *words, const char *word)
{
	void *index;

	if (!g_hash_table_lookup_extended(words->indexes, word, NULL, &index)) {
		index = GUINT_TO_POINTER(g_hash_table_size(words->indexes));
		g_hash_table_insert(words->indexes, g_strdup(word), index);
		json_append_cell(g_string_append(words->list, index ? "," : ""), text_cell(word),
				 UNIT_TEXT);
	}
	g_string_append_printf(out, "%u", GPOINTER_TO_UINT(index));
}

static void append_stack(GString *out, const struct words *words, const char *stack)
{
	g_auto(GStrv) frames = g_strsplit(stack, ";", -1);

	g_string_append_c(out, '[');
	for (char **frame = frames; *frame; frame++)
		append_word(g_string_append(out, frame == frames ? "" : ","), words, *frame);
	g_string_append_c(out, ']');
}

static bool has_words(const struct column *column)
{
	return column->unit == UNIT_TEXT || column->unit == UNIT_STACK;
}

static bool is_constant(const struct table *table, unsigned int index)
{
	for (unsigned int i = 1; i < table->rows->len; i++)
		if (cell_compare(*table_row_cell(table->rows->pdata[i], index),
				 *table_row_cell(table->rows->pdata[0], index)))
			return false;
	return table->rows->len && table_column(table, index)->unit != UNIT_SERIES;
}

static void append_column(GString *out, const struct words *words, const struct table *table,
			  unsigned int index)
{
	const struct column *column = table_column(table, index);
	unsigned int count = is_constant(table, index) ? 1 : table->rows->len;

	json_append_cell(g_string_append(out, "{\"name\":"), text_cell(column->name), UNIT_TEXT);
	g_string_append(out, has_words(column) ? ",\"indexes\":[" : ",\"values\":[");
	for (unsigned int i = 0; i < count; i++) {
		struct cell cell = *table_row_cell(table->rows->pdata[i], index);

		g_string_append(out, i ? "," : "");
		if (!has_words(column) || cell.type != CELL_TEXT)
			json_append_cell(out, has_words(column) ? NULL_CELL : cell, column->unit);
		else if (column->unit == UNIT_STACK)
			append_stack(out, words, cell.text);
		else
			append_word(out, words, cell.text);
	}
	g_string_append(out, "]}");
}

/* Column by column, with each text once, which takes far less room. html/data.js undoes it.
 */
static void put_packed(FILE *out, const struct table *table, const struct style *style)
{
	g_autoptr(GHashTable) indexes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) list = g_string_new(NULL);
	g_autoptr(GString) columns = g_string_new(NULL);

	for (unsigned int i = 0; i < table->columns->len; i++)
		append_column(g_string_append(columns, i ? ",\n" : ""),
			      &(struct words){ indexes, list }, table, i);
	fprintf(out, "{\"length\":%u,\"words\":[%s],\n\"columns\":[%s]}", table->rows->len,
		list->str, columns->str);
}

static void write_document(FILE *out, const Document *document, const struct style *style)
{
	for (const char *at = page_html; *at;) {
		if (g_str_has_prefix(at, "@CSS@")) {
			fputs(page_css, out);
		} else if (g_str_has_prefix(at, "@SCRIPT@")) {
			fputs(page_js, out);
		} else if (g_str_has_prefix(at, "@DATA@")) {
			json_write(out, document, style, put_packed);
		} else {
			fputc(*at++, out);
			continue;
		}
		at = strchr(at + 1, '@') + 1;
	}
}

const struct format format_html = {
	.name = "html",
	.kind = DOCUMENT_PAGE,
	.audience = FOR_PROGRAMS,
	.shows_warnings = true,
	.write = write_document,
};
