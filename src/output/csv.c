/* SPDX-License-Identifier: MIT */
#include "base/text.h"
#include "output/output.h"

static void put_field(FILE *out, struct cell cell, bool first)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (cell.type == CELL_TEXT) {
		char start = cell.text[strspn(cell.text, " ")];

		/* A spreadsheet would run it as a formula. */
		if (start && strchr("=+-@", start))
			g_string_append_c(text, '\'');
		text_append_printable(text, cell.text, false);
	} else {
		cell_append(text, cell);
	}
	if (!first)
		fputc(',', out);
	if (!strpbrk(text->str, "\",;")) {
		fputs(text->str, out);
		return;
	}
	g_string_replace(text, "\"", "\"\"", 0);
	fprintf(out, "\"%s\"", text->str);
}

/* In a series of documents, each row starts with the time at which its document ended. */
static void put_rows(FILE *out, const Document *document, const struct table *table,
		     const struct style *style)
{
	for (unsigned int j = 0; j < table->rows->len; j++) {
		if (style->streaming)
			put_field(out, document_figure(document, "time"), true);
		for (unsigned int i = 0; i < table->columns->len; i++)
			put_field(out, *table_row_cell(table->rows->pdata[j], i),
				  !i && !style->streaming);
		fputc('\n', out);
	}
}

/* The main table only, with its continuations. */
static void write_document(FILE *out, const Document *document, const struct style *style)
{
	const struct table *table = document->tables->pdata[0];

	if (!style->continued) {
		fputs(style->streaming ? "time," : "", out);
		for (unsigned int i = 0; i < table->columns->len; i++)
			put_field(out, text_cell(table_column(table, i)->name), !i);
		fputc('\n', out);
	}
	for (unsigned int i = 0; i < document->tables->len; i++) {
		table = document->tables->pdata[i];
		if (!i || table->continues_main)
			put_rows(out, document, table, style);
	}
}

const struct format format_csv = {
	.name = "csv",
	.kind = DOCUMENT_ROWS,
	.audience = FOR_SPREADSHEETS,
	.write = write_document,
};
