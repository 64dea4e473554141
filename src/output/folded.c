/* SPDX-License-Identifier: MIT */
#include "base/error.h"
#include "base/tables.h"
#include "base/text.h"
#include "output/output.h"

/* Such a key would repeat a frame. */
static bool is_in_frames(const struct table *keys, unsigned int index)
{
	return table_row_cell(keys->rows->pdata[index], table_find_column(keys, "in_frames"))
		->number;
}

static void append_frame(GString *line, struct cell cell)
{
	g_autoptr(GString) text = g_string_new(cell.type == CELL_NULL ? "[unknown]" : NULL);

	cell_append(text, cell);
	g_string_replace(text, ";", "\\x3b", 0);
	text_append_printable(line, text->str, false);
	g_string_append_c(line, ';');
}

/* Replaces the allocating function, which is the last frame but for those inlined into it. */
static void put_site(GString *line, struct cell site)
{
	g_autoptr(GString) text = g_string_new(NULL);
	size_t start, end = line->len;

	for (;; end = start - 1) {
		const char *separator = memrchr(line->str, ';', end);

		start = separator ? (size_t)(separator + 1 - line->str) : 0;
		if (!start || !g_strstr_len(line->str + start, (gssize)(end - start), INLINED))
			break;
	}
	append_frame(text, site);
	g_string_erase(line, (gssize)start, (gssize)(end - start));
	g_string_insert_len(line, (gssize)start, text->str, (gssize)text->len - 1);
}

static char *fold(const struct table *paths, const struct table_row *row, const struct table *keys)
{
	const char *frames = table_row_cell(row, table_find_column(paths, "frames"))->text;
	int site = table_find_column(paths, "callsite");
	GString *line = g_string_new(NULL);

	for (unsigned int i = 0; i < keys->rows->len; i++)
		if ((int)i != site && !is_in_frames(keys, i))
			append_frame(line, *table_row_cell(row, i));
	text_append_printable(line, frames, false);
	if (site >= 0)
		put_site(line, *table_row_cell(row, site));
	return g_string_free(line, FALSE);
}

static void write_document(FILE *out, const Document *document, const struct style *style)
{
	g_autoptr(GHashTable) weights = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	const struct table *paths = document_table(document, "paths");
	int weight = table_find_column(paths, document->weight);

	/* Paths are also divided by container, which need not be among the keys. */
	for (unsigned int i = 0; i < paths->rows->len; i++) {
		const struct table_row *row = paths->rows->pdata[i];
		size_t value = table_row_cell(row, weight)->number;
		char *line = fold(paths, row, document_table(document, "keys"));
		size_t before = table_number(weights, line);

		if (value)
			g_hash_table_insert(weights, line, GSIZE_TO_POINTER(before + value));
		if (value && !before)
			g_ptr_array_add(lines, line);
		else
			g_free(line);
	}
	for (unsigned int i = 0; i < lines->len; i++)
		fprintf(out, "%s %zu\n", (char *)lines->pdata[i],
			table_number(weights, lines->pdata[i]));
}

/* A folded line has no way to say that its weight is unknown. */
static bool check_weights(Document *document, GError **error)
{
	const struct table *paths = document_table(document, "paths");
	int weight = table_find_column(paths, document->weight);
	unsigned int unknown = 0;

	for (unsigned int i = 0; i < paths->rows->len; i++)
		unknown += table_row_cell(paths->rows->pdata[i], weight)->type == CELL_NULL;
	if (unknown && unknown == paths->rows->len)
		return fail(error,
			    "this capture cannot tell %s, so it cannot weigh folded stacks\n"
			    "Order by bytes_alloc or allocs, or a snapshot by held_bytes.",
			    document->weight);
	if (unknown)
		document_warn(document, "%s is unknown for %u of %u paths, which are left out",
			      document->weight, unknown, paths->rows->len);
	return true;
}

const struct format format_folded = {
	.name = "folded",
	.kind = DOCUMENT_PROFILE,
	.audience = FOR_PROGRAMS,
	.adds_weights = true,
	.check = check_weights,
	.write = write_document,
};
