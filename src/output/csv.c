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
static void put_rows(FILE *out, const Document *document, const struct sheet *sheet,
		     const struct style *style)
{
	for (unsigned int j = 0; j < sheet->rows->len; j++) {
		if (style->streaming)
			put_field(out, document_figure(document, "time"), true);
		for (unsigned int i = 0; i < sheet->columns->len; i++)
			put_field(out, *row_cell(sheet->rows->pdata[j], i),
				  !i && !style->streaming);
		fputc('\n', out);
	}
}

/* The main sheet only, with its sequels. */
void csv_write(FILE *out, const Document *document, const struct style *style)
{
	const struct sheet *sheet = document->sheets->pdata[0];

	if (!style->continued) {
		fputs(style->streaming ? "time," : "", out);
		for (unsigned int i = 0; i < sheet->columns->len; i++)
			put_field(out, text_cell(sheet_column(sheet, i)->name), !i);
		fputc('\n', out);
	}
	for (unsigned int i = 0; i < document->sheets->len; i++) {
		sheet = document->sheets->pdata[i];
		if (!i || sheet->sequel)
			put_rows(out, document, sheet, style);
	}
}
