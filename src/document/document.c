/* SPDX-License-Identifier: MIT */
#include "document/document.h"

struct kept {
	void *data;
	GDestroyNotify destroy;
};

static void kept_free(void *data)
{
	struct kept *kept = data;

	kept->destroy(kept->data);
	g_free(kept);
}

static void row_free(void *data)
{
	struct row *row = data;

	g_array_unref(row->cells);
	g_clear_pointer(&row->paths, g_ptr_array_unref);
	g_free(row);
}

static struct sheet *sheet_new(const char *name, const char *title)
{
	struct sheet *sheet = g_new(struct sheet, 1);

	*sheet = (struct sheet){ name, title, g_array_new(FALSE, FALSE, sizeof(struct column)),
				 g_ptr_array_new_with_free_func(row_free) };
	return sheet;
}

static void sheet_free(void *data)
{
	struct sheet *sheet = data;

	g_array_unref(sheet->columns);
	g_ptr_array_unref(sheet->rows);
	g_free(sheet);
}

Document *document_new(void)
{
	Document *document = g_new(Document, 1);

	*document = (Document){
		.summary = sheet_new("summary", NULL),
		.sheets = g_ptr_array_new_with_free_func(sheet_free),
		.warnings = g_ptr_array_new(),
		.hints = g_ptr_array_new(),
		.strings = g_string_chunk_new(1024),
		.kept = g_ptr_array_new_with_free_func(kept_free),
	};
	sheet_add_row(document->summary);
	return document;
}

void document_free(Document *document)
{
	if (!document)
		return;
	sheet_free(document->summary);
	g_ptr_array_unref(document->sheets);
	g_ptr_array_unref(document->warnings);
	g_ptr_array_unref(document->hints);
	g_ptr_array_unref(document->kept);
	g_string_chunk_free(document->strings);
	g_free(document);
}

const char *document_text(Document *document, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return g_string_chunk_insert(document->strings, text);
}

void document_warn(Document *document, const char *format, ...)
{
	g_autoptr(GString) text = g_string_new(NULL);
	va_list arguments;

	va_start(arguments, format);
	g_string_vprintf(text, format, arguments);
	va_end(arguments);
	g_string_replace(text, "\n", ". ", 0);
	for (unsigned int i = 0; i < document->warnings->len; i++)
		if (g_str_equal(document->warnings->pdata[i], text->str))
			return;
	g_ptr_array_add(document->warnings, g_string_chunk_insert(document->strings, text->str));
}

void *document_keep(Document *document, void *data, GDestroyNotify destroy)
{
	g_ptr_array_add(document->kept,
			g_memdup2(&(struct kept){ data, destroy }, sizeof(struct kept)));
	return data;
}

void document_summarize(Document *document, const char *name, enum unit unit, struct cell cell)
{
	int index = sheet_find_column(document->summary, name);

	if (index >= 0) {
		*row_cell(document->summary->rows->pdata[0], index) = cell;
		return;
	}
	sheet_add_column(document->summary, name, NULL, unit);
	row_add(document->summary->rows->pdata[0], cell);
}

struct cell document_figure(const Document *document, const char *name)
{
	int index = sheet_find_column(document->summary, name);

	return index < 0 ? NULL_CELL : *row_cell(document->summary->rows->pdata[0], index);
}

struct sheet *document_add_sheet(Document *document, const char *name, const char *title)
{
	struct sheet *sheet = sheet_new(name, title);

	g_ptr_array_add(document->sheets, sheet);
	return sheet;
}

struct sheet *document_sheet(const Document *document, const char *name)
{
	for (unsigned int i = 0; i < document->sheets->len; i++)
		if (g_str_equal(((struct sheet *)document->sheets->pdata[i])->name, name))
			return document->sheets->pdata[i];
	return NULL;
}

struct column *sheet_add_column(struct sheet *sheet, const char *name, const char *heading,
				enum unit unit)
{
	g_array_append_vals(sheet->columns, &(struct column){ name, heading, unit }, 1);
	return sheet_column(sheet, sheet->columns->len - 1);
}

struct row *sheet_add_row(struct sheet *sheet)
{
	struct row *row = g_new0(struct row, 1);

	row->cells = g_array_sized_new(FALSE, FALSE, sizeof(struct cell), sheet->columns->len);
	g_ptr_array_add(sheet->rows, row);
	return row;
}

int sheet_find_column(const struct sheet *sheet, const char *name)
{
	for (unsigned int i = 0; i < sheet->columns->len; i++)
		if (g_str_equal(sheet_column(sheet, i)->name, name))
			return (int)i;
	return -1;
}

static void move_back(GArray *array, unsigned int from, unsigned int to)
{
	size_t size = g_array_get_element_size(array);
	g_autofree void *element = g_memdup2(array->data + from * size, size);

	g_array_insert_vals(g_array_remove_index(array, from), to, element, 1);
}

void sheet_arrange(struct sheet *sheet, const char *names)
{
	g_auto(GStrv) wanted = g_strsplit(names, ",", -1);
	unsigned int placed = 0;

	for (char **name = wanted; *name; name++) {
		int index = sheet_find_column(sheet, *name);

		if (index < 0)
			continue;
		move_back(sheet->columns, index, placed);
		for (unsigned int i = 0; i < sheet->rows->len; i++)
			move_back(((struct row *)sheet->rows->pdata[i])->cells, index, placed);
		placed++;
	}
}

void row_add(struct row *row, struct cell cell)
{
	g_array_append_val(row->cells, cell);
}
