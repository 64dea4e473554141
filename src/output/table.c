/* SPDX-License-Identifier: MIT */
#include "output/table.h"

#include <math.h>

#include "base/text.h"
#include "document/human.h"
#include "output/grid.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define YELLOW "\033[33m"
#define RED "\033[1;31m"
#define PLAIN "\033[0m"

static void add_figure(GString *line, const Document *document, const char *name,
		       const char *before, const char *after, const struct style *style)
{
	int index = table_find_column(document->summary, name);
	struct cell cell = document_figure(document, name);

	if (cell.type == CELL_NULL)
		return;
	g_string_append_printf(line, "%s%s", line->len ? "  " : "", before);
	human_cell(line, cell, table_column(document->summary, index)->unit, style->utf8);
	g_string_append(line, after);
}

bool table_is_alarming(const Document *document)
{
	struct cell missing = document_figure(document, "missing_percent");

	return missing.type == CELL_NULL || missing.real >= ALARMING_PERCENT;
}

/* Two digits that count, and never an exponent. */
static void append_missing(GString *line, double percent)
{
	int decimals = MAX(0, 1 - (int)floor(log10(percent)));

	g_string_append_printf(line, "%s%.*f%% missing", line->len ? ": " : "", decimals, percent);
}

char *table_headline(const Document *document, const struct style *style)
{
	double missing = cell_real(document_figure(document, "missing_percent"));
	GString *line = g_string_new(NULL);

	if (table_is_alarming(document))
		g_string_append(line, "INCOMPLETE");
	if (missing > 0)
		append_missing(line, missing);
	add_figure(line, document, "host", "", "", style);
	add_figure(line, document, "kernel", "Linux ", "", style);
	add_figure(line, document, "duration", "", "", style);
	add_figure(line, document, "time", "ending at ", "", style);
	add_figure(line, document, "records", "",
		   document_figure(document, "sampled").number ? " sampled events" : " events",
		   style);
	add_figure(line, document, "lost", "", " lost", style);
	if (document_figure(document, "missed").number)
		add_figure(line, document, "missed", "", " missed", style);
	add_figure(line, document, "source", "source ", "", style);
	if (document->names_domain)
		add_figure(line, document, "domain", "domain ", "", style);
	if (document_figure(document, "all_frees_seen").number)
		g_string_append(line, "  all frees seen");
	return g_string_free(line, FALSE);
}

static void put_line(FILE *out, const char *colour, const char *line, const struct style *style)
{
	if (colour && style->colour)
		fprintf(out, "%s%s" PLAIN "\n", colour, line);
	else
		fprintf(out, "%s\n", line);
}

static void put_wrapped(FILE *out, const char *colour, const char *text, const struct style *style)
{
	g_auto(GStrv) lines = text_wrap(text, style->width, !style->utf8);

	for (char **line = lines; *line; line++)
		put_line(out, colour, *line, style);
}

static void put_table(FILE *out, const struct table *table, const char *if_empty,
		      const struct style *style, bool *any_in_doubt)
{
	struct style wrapping = *style;
	g_auto(GStrv) lines = NULL;

	wrapping.wraps = true;
	lines = grid_lines(table, &wrapping);
	fputc('\n', out);
	if (table->title)
		put_wrapped(out, BOLD, table->title, style);
	if (!table->rows->len) {
		put_line(out, NULL, if_empty, style);
		return;
	}
	put_line(out, BOLD, lines[0], style);
	for (unsigned int i = 0; i < table->rows->len && lines[i + 1]; i++) {
		const struct table_row *row = table->rows->pdata[i];
		g_autoptr(GPtrArray) paths = grid_path_lines(table, row, style);

		put_line(out, table->tree && !row->nested ? BOLD : NULL, lines[i + 1], style);
		for (unsigned int j = 0; j < paths->len; j++)
			put_line(out, DIM, paths->pdata[j], style);
		*any_in_doubt |= row->in_doubt;
	}
	if (table->omitted)
		fprintf(out, "... and %u more\n", table->omitted);
}

static void write_document(FILE *out, const Document *document, const struct style *style)
{
	g_autofree char *headline = table_headline(document, style);
	bool any_in_doubt = false;

	if (style->continued)
		fputc('\n', out);
	put_wrapped(out, table_is_alarming(document) ? RED : NULL, headline, style);
	for (unsigned int i = 0; i < document->preamble->len; i++)
		put_wrapped(out, NULL, document->preamble->pdata[i], style);
	for (unsigned int i = 0; i < document->tables->len; i++)
		if (!i || ((const struct table *)document->tables->pdata[i])->rows->len)
			put_table(out, document->tables->pdata[i], document->if_empty, style,
				  &any_in_doubt);
	if (any_in_doubt || document->warnings->len || document->hints->len)
		fputc('\n', out);
	if (any_in_doubt)
		put_wrapped(out, YELLOW,
			    "* Frees go unseen here, so much of what looks live may be long gone.",
			    style);
	for (unsigned int i = 0; i < document->warnings->len; i++) {
		g_autofree char *warning =
			g_strconcat("Warning: ", document->warnings->pdata[i], NULL);

		put_wrapped(out, YELLOW, warning, style);
	}
	for (unsigned int i = 0; i < document->hints->len; i++)
		put_wrapped(out, NULL, document->hints->pdata[i], style);
	/* Unbroken, so that it can be pasted. */
	if (document->next_command) {
		fputs("Next: ", out);
		put_wrapped(out, NULL, document->next_command,
			    &(struct style){ .utf8 = style->utf8 });
	}
}

const struct format format_table = {
	.name = "table",
	.kind = DOCUMENT_ANY,
	.audience = FOR_PEOPLE,
	.shows_warnings = true,
	.write = write_document,
};
