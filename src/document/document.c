/* SPDX-License-Identifier: MIT */
#include "document/document.h"

#include "document/human.h"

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
	struct table_row *row = data;

	g_array_unref(row->cells);
	g_clear_pointer(&row->paths, g_ptr_array_unref);
	g_free(row);
}

static struct table *table_new(const char *name, const char *title)
{
	struct table *table = g_new(struct table, 1);

	*table = (struct table){ name, title, g_array_new(FALSE, FALSE, sizeof(struct column)),
				 g_ptr_array_new_with_free_func(row_free) };
	return table;
}

static void table_free(void *data)
{
	struct table *table = data;

	g_array_unref(table->columns);
	g_ptr_array_unref(table->rows);
	g_free(table);
}

Document *document_new(void)
{
	Document *document = g_new(Document, 1);

	*document = (Document){
		.summary = table_new("summary", NULL),
		.tables = g_ptr_array_new_with_free_func(table_free),
		.warnings = g_ptr_array_new(),
		.preamble = g_ptr_array_new(),
		.hints = g_ptr_array_new(),
		.footnotes = g_ptr_array_new(),
		.if_empty = "Nothing to show.",
		.strings = g_string_chunk_new(1024),
		.kept = g_ptr_array_new_with_free_func(kept_free),
	};
	table_add_row(document->summary);
	return document;
}

void document_free(Document *document)
{
	if (!document)
		return;
	table_free(document->summary);
	g_ptr_array_unref(document->tables);
	g_ptr_array_unref(document->warnings);
	g_ptr_array_unref(document->preamble);
	g_ptr_array_unref(document->hints);
	g_ptr_array_unref(document->footnotes);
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

const char *document_human(Document *document, uint64_t number, enum unit unit)
{
	g_autoptr(GString) text = g_string_new(NULL);

	human_cell(text, NUMBER_CELL(number), unit, false);
	return g_string_chunk_insert(document->strings, text->str);
}

void document_warn_as(Document *document, enum gravity gravity, const char *format, ...)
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
	g_ptr_array_insert(document->warnings, (int)document->warnings_up_to[gravity],
			   g_string_chunk_insert(document->strings, text->str));
	for (; gravity < N_GRAVITIES; gravity++)
		document->warnings_up_to[gravity]++;
}

void *document_keep(Document *document, void *data, GDestroyNotify destroy)
{
	g_ptr_array_add(document->kept,
			g_memdup2(&(struct kept){ data, destroy }, sizeof(struct kept)));
	return data;
}

void document_summarize(Document *document, const char *name, enum unit unit, struct cell cell)
{
	int index = table_find_column(document->summary, name);

	if (index >= 0) {
		*table_row_cell(document->summary->rows->pdata[0], index) = cell;
		return;
	}
	table_add_column(document->summary, name, NULL, unit);
	table_row_add(document->summary->rows->pdata[0], cell);
}

struct cell document_figure(const Document *document, const char *name)
{
	int index = table_find_column(document->summary, name);

	return index < 0 ? NULL_CELL : *table_row_cell(document->summary->rows->pdata[0], index);
}

struct table *document_add_table(Document *document, const char *name, const char *title)
{
	struct table *table = table_new(name, title);

	g_ptr_array_add(document->tables, table);
	return table;
}

struct table *document_table(const Document *document, const char *name)
{
	for (unsigned int i = 0; i < document->tables->len; i++)
		if (g_str_equal(((struct table *)document->tables->pdata[i])->name, name))
			return document->tables->pdata[i];
	return NULL;
}

struct table *document_take_table(Document *document, Document *other, const char *name,
				  const char *new_name)
{
	struct table *table = document_table(other, name);
	unsigned int index;

	if (!g_ptr_array_find(other->tables, table, &index))
		return NULL;
	g_ptr_array_add(document->tables, g_ptr_array_steal_index(other->tables, index));
	table->name = new_name;
	return table;
}

struct column *table_add_column(struct table *table, const char *name, const char *heading,
				enum unit unit)
{
	g_array_append_vals(table->columns, &(struct column){ name, heading, unit }, 1);
	return table_column(table, table->columns->len - 1);
}

static void copy_cells(Document *document, const struct table *table)
{
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];

		row->source = NULL;
		for (unsigned int j = 0; j < row->cells->len; j++) {
			struct cell *cell = table_row_cell(row, j);

			if (cell->type == CELL_TEXT)
				cell->text =
					g_string_chunk_insert_const(document->strings, cell->text);
			else if (cell->type == CELL_SERIES)
				cell->series = document_keep(
					document,
					g_memdup2(cell->series,
						  cell->length * sizeof(*cell->series)),
					g_free);
		}
	}
}

void document_compact(Document *document)
{
	GPtrArray *kept = document->kept;

	document->kept = g_ptr_array_new_with_free_func(kept_free);
	copy_cells(document, document->summary);
	for (unsigned int i = 0; i < document->tables->len; i++)
		copy_cells(document, document->tables->pdata[i]);
	g_ptr_array_unref(kept);
}

struct table_row *table_add_row(struct table *table)
{
	struct table_row *row = g_new0(struct table_row, 1);

	row->cells = g_array_sized_new(FALSE, FALSE, sizeof(struct cell), table->columns->len);
	g_ptr_array_add(table->rows, row);
	return row;
}

int table_find_column(const struct table *table, const char *name)
{
	for (unsigned int i = 0; i < table->columns->len; i++)
		if (g_str_equal(table_column(table, i)->name, name))
			return (int)i;
	return -1;
}

static void remove_column(struct table *table, unsigned int index)
{
	g_array_remove_index(table->columns, index);
	for (unsigned int i = 0; i < table->rows->len; i++)
		g_array_remove_index(((struct table_row *)table->rows->pdata[i])->cells, index);
}

void document_narrow(Document *document, enum audience audience)
{
	enum shown_to others = audience == FOR_PEOPLE ? TO_MACHINES : TO_PEOPLE;

	for (unsigned int i = 0; i < document->tables->len; i++) {
		struct table *table = document->tables->pdata[i];

		for (unsigned int j = table->columns->len; j--;)
			if (table_column(table, j)->shown_to == others)
				remove_column(table, j);
	}
}

void table_row_add(struct table_row *row, struct cell cell)
{
	g_array_append_val(row->cells, cell);
}
