/* SPDX-License-Identifier: MIT */
#include "output/grid.h"

#include "base/text.h"
#include "document/human.h"

#define GAP 2
#define BRANCH_WIDTH 2
#define PATH_INDENT "      "
/*
 * Optional columns go before text shrinks below the first of these, and it never passes the second.
 */
#define COMFORTABLE_TEXT 24
#define NARROWEST_TEXT 8
#define WORDY_TEXT 36

#define SMALL_SPARKLINE 15

/* One of the table's columns as it is laid out. */
struct fitted_column {
	unsigned int index; /* in the table */
	const struct column *column;
	char *heading;
	GPtrArray *texts; /* by row */
	unsigned int width;
	unsigned int least; /* equal to the width, unless it can shrink */
};

static void fitted_clear(void *data)
{
	struct fitted_column *fitted = data;

	g_free(fitted->heading);
	g_ptr_array_unref(fitted->texts);
}

static unsigned int character_width(const char *at)
{
	gunichar character = g_utf8_get_char(at);

	return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

static unsigned int text_width(const char *text)
{
	unsigned int width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += character_width(text);
	return width;
}

/*
 * Cuts out the middle, because paths and generated names tend to differ at their ends. What follows
 * the last slash stays whole if it can: in Kubernetes that tells a pod's containers apart.
 */
static char *elide(const char *text, unsigned int width, bool utf8)
{
	const char *mark = utf8 ? "…" : "..";
	unsigned int left = text_width(text);
	unsigned int used = text_width(mark);
	const char *slash = strrchr(text, '/');
	unsigned int last = slash ? text_width(slash) : 0;
	unsigned int before_tail =
		last < width ? MIN((width + 1) / 2, width - last) : (width + 1) / 2;
	const char *head = text;
	const char *tail;

	if (left <= width)
		return g_strdup(text);
	for (; used + character_width(head) <= before_tail; head = g_utf8_next_char(head)) {
		used += character_width(head);
		left -= character_width(head);
	}
	for (tail = head; *tail && used + left > width; tail = g_utf8_next_char(tail))
		left -= character_width(tail);
	return g_strdup_printf("%.*s%s%s", (int)(head - text), text, mark, tail);
}

static bool is_text(const struct column *column)
{
	return column->unit == UNIT_TEXT || column->unit == UNIT_STACK;
}

static char *heading_of(const struct column *column)
{
	g_autofree char *capitals = g_ascii_strup(column->name, -1);

	return text_printable(column->heading ? column->heading : capitals);
}

static char *cell_text(const struct table *table, const struct table_row *row, unsigned int index,
		       bool utf8)
{
	unsigned int shown = table->tree && !index && row->nested ? 1 : index;
	const struct column *column = table_column(table, shown);
	struct cell cell = *table_row_cell(row, shown);
	GString *text = g_string_new(NULL);

	/* The whole of a stack stands beneath its row. */
	if (column->unit == UNIT_STACK && cell.text && strchr(cell.text, ';'))
		cell.text = strrchr(cell.text, ';') + 1;
	if (column->is_change && cell.type == CELL_REAL && cell.real > 0)
		g_string_append_c(text, '+');
	if (cell.type != CELL_SERIES)
		human_cell(text, cell, column->unit, utf8);
	if (!index && row->in_doubt)
		g_string_append(text, " *");
	return g_string_free(text, FALSE);
}

static struct fitted_column lay_out_column(const struct table *table, unsigned int index, bool utf8)
{
	const struct column *column = table_column(table, index);
	struct fitted_column fitted = { index, column, heading_of(column),
					g_ptr_array_new_with_free_func(g_free) };
	bool branches = table->tree && !index;

	if (branches) {
		g_autofree char *first = fitted.heading;
		g_autofree char *second = heading_of(table_column(table, 1));

		fitted.heading = g_strconcat(first, " / ", second, NULL);
	}
	fitted.width = text_width(fitted.heading);
	for (unsigned int i = 0; i < table->rows->len; i++) {
		const struct table_row *row = table->rows->pdata[i];

		g_ptr_array_add(fitted.texts, cell_text(table, row, index, utf8));
		fitted.width =
			MAX(fitted.width, text_width(fitted.texts->pdata[i]) +
						  (branches && row->nested ? BRANCH_WIDTH : 0));
	}
	if (column->unit == UNIT_SERIES && table->rows->len)
		fitted.width =
			MAX(SMALL_SPARKLINE, table_row_cell(table->rows->pdata[0], index)->length);
	fitted.least = is_text(column) || branches ?
			       MIN(fitted.width, COMFORTABLE_TEXT + (branches ? 8 : 0)) :
			       fitted.width;
	if (column->unit == UNIT_SERIES)
		fitted.least = MIN(fitted.width, SMALL_SPARKLINE);
	return fitted;
}

static bool is_redundant(const struct table *table, unsigned int index)
{
	if (table->tree && index <= 1)
		return index == 1;
	return index && table_column(table, index)->unit == UNIT_STACK &&
	       (table_find_column(table, "callsite") >= 0 ||
		table_find_column(table, "function") >= 0);
}

static unsigned int total_width(const GArray *columns, bool least)
{
	unsigned int total = 0;

	for (unsigned int i = 0; i < columns->len; i++) {
		const struct fitted_column *fitted =
			&g_array_index(columns, struct fitted_column, i);
		unsigned int wanted =
			fitted->column->is_wordy ? MIN(fitted->width, WORDY_TEXT) : fitted->least;

		total += (least ? wanted : fitted->width) + (i ? GAP : 0);
	}
	return total;
}

static void fit(GArray *columns, unsigned int width)
{
	for (unsigned int i = columns->len; i-- && total_width(columns, true) > width;)
		if (g_array_index(columns, struct fitted_column, i).column->optional)
			g_array_remove_index(columns, i);
	while (total_width(columns, false) > width) {
		struct fitted_column *widest = NULL;

		for (unsigned int i = 0; i < columns->len; i++) {
			struct fitted_column *fitted =
				&g_array_index(columns, struct fitted_column, i);
			bool shrinks = fitted->width > fitted->least ||
				       (is_text(fitted->column) && fitted->width > NARROWEST_TEXT);

			if (shrinks && (!widest || (int)(fitted->width - fitted->least) >
							   (int)(widest->width - widest->least)))
				widest = fitted;
		}
		if (!widest)
			return;
		widest->width--;
	}
}

/* The mark that joins a nested row to its parent, BRANCH_WIDTH wide. */
static const char *branch(const struct table *table, unsigned int row_index, bool utf8)
{
	const struct table_row *next =
		row_index + 1 < table->rows->len ? table->rows->pdata[row_index + 1] : NULL;

	if (next && next->nested)
		return utf8 ? "├─" : "|-";
	return utf8 ? "└─" : "`-";
}

static char *fitted_text(const struct table *table, const struct fitted_column *fitted,
			 unsigned int row_index, bool utf8)
{
	const struct table_row *row = table->rows->pdata[row_index];
	GString *text = g_string_new(NULL);

	if (table->tree && !fitted->index && row->nested)
		g_string_append(text, branch(table, row_index, utf8));
	if (table_row_cell(row, fitted->index)->type == CELL_SERIES) {
		human_sparkline(text, *table_row_cell(row, fitted->index), fitted->width, utf8);
	} else {
		g_autofree char *elided = elide(fitted->texts->pdata[row_index],
						fitted->width - text_width(text->str), utf8);

		g_string_append(text, elided);
	}
	return g_string_free(text, FALSE);
}

/* Adds the heading to the first of @lines, and a row's cell to each of the others. */
static void append_column(GString **lines, const struct table *table,
			  const struct fitted_column *fitted, bool utf8)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
	bool flush_left = is_text(fitted->column) || fitted->column->unit == UNIT_SERIES ||
			  (table->tree && !fitted->index);
	unsigned int width = 0;

	g_ptr_array_add(cells, elide(fitted->heading, fitted->width, utf8));
	for (unsigned int i = 0; i < table->rows->len; i++)
		g_ptr_array_add(cells, fitted_text(table, fitted, i, utf8));
	/* A short series, or a cut beside a wide character, takes less than it was allowed. */
	for (unsigned int i = 0; i < cells->len; i++)
		width = MAX(width, text_width(cells->pdata[i]));
	for (unsigned int i = 0; i < cells->len; i++) {
		const char *cell = cells->pdata[i];
		int padding = (int)(width - text_width(cell));

		g_string_append_printf(lines[i], "%*s%s%*s", flush_left ? 0 : padding, "", cell,
				       (flush_left ? padding : 0) + GAP, "");
	}
}

/* The best place to break @text so that its first part fits: after a comma, or else at a space. */
static const char *find_break(const char *text, unsigned int width)
{
	const char *space = NULL, *comma = NULL;
	unsigned int used = 0;

	for (const char *at = text; *at && used <= width; at = g_utf8_next_char(at)) {
		space = *at == ' ' ? at : space;
		comma = *at == ' ' && at > text && at[-1] == ',' ? at : comma;
		used += character_width(at);
	}
	return comma && text_width(comma + 1) <= width ? comma : space;
}

/* As append_column(), for the last. A cell that is too long goes on beneath itself. */
static void append_wrapped(GString **lines, const struct fitted_column *fitted, bool utf8)
{
	int indent = (int)text_width(lines[0]->str);

	for (unsigned int i = 0; i <= fitted->texts->len; i++) {
		const char *text = i ? fitted->texts->pdata[i - 1] : fitted->heading;
		const char *cut = i && text_width(text) > fitted->width ?
					  find_break(text, fitted->width) :
					  NULL;
		g_autofree char *rest = elide(cut ? cut + 1 : text, fitted->width, utf8);

		if (cut)
			g_string_append_printf(lines[i], "%.*s\n%*s", (int)(cut - text), text,
					       indent, "");
		g_string_append(lines[i], rest);
	}
}

char **grid_lines(const struct table *table, const struct style *style)
{
	g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(struct fitted_column));
	unsigned int n_lines = table->rows->len + 1;
	g_autofree GString **lines = NULL;
	char **result;

	g_array_set_clear_func(columns, fitted_clear);
	for (unsigned int i = 0; i < table->columns->len; i++)
		if (!is_redundant(table, i))
			g_array_append_vals(
				columns,
				(struct fitted_column[]){ lay_out_column(table, i, style->utf8) },
				1);
	if (style->width)
		fit(columns, style->width);
	lines = g_new0(GString *, n_lines);
	for (unsigned int i = 0; i < n_lines; i++)
		lines[i] = g_string_new(NULL);
	for (unsigned int i = 0; i < columns->len; i++) {
		const struct fitted_column *fitted =
			&g_array_index(columns, struct fitted_column, i);

		if (style->wraps && fitted->column->is_wordy && i + 1 == columns->len)
			append_wrapped(lines, fitted, style->utf8);
		else
			append_column(lines, table, fitted, style->utf8);
	}
	result = g_new0(char *, n_lines + 1);
	for (unsigned int i = 0; i < n_lines; i++)
		result[i] = g_strchomp(g_string_free(lines[i], FALSE));
	return result;
}

static void wrap_path(GPtrArray *lines, const char *path, const struct style *style)
{
	g_auto(GStrv) frames = g_strsplit(path, ";", -1);
	unsigned int width = style->width ? style->width : 100;
	GString *line = g_string_new(PATH_INDENT);

	for (char **frame = frames; *frame; frame++) {
		if (frame != frames && line->len + strlen(" > ") + strlen(*frame) > width) {
			g_ptr_array_add(lines, g_string_free(line, FALSE));
			line = g_string_new(PATH_INDENT " ");
		}
		if (frame != frames)
			g_string_append(line, " > ");
		text_append_printable(line, *frame, !style->utf8);
	}
	g_ptr_array_add(lines, g_string_free(line, FALSE));
}

GPtrArray *grid_path_lines(const struct table *table, const struct table_row *row,
			   const struct style *style)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (unsigned int i = 0; i < table->columns->len; i++) {
		const struct cell *cell = table_row_cell(row, i);

		if (table_column(table, i)->unit == UNIT_STACK && cell->text &&
		    strchr(cell->text, ';') && (i || !row->nested))
			wrap_path(lines, cell->text, style);
	}
	for (unsigned int i = 0; row->paths && i < row->paths->len; i++)
		wrap_path(lines, row->paths->pdata[i], style);
	if (row->remark) {
		g_autoptr(GString) line = g_string_new(PATH_INDENT);

		text_append_printable(line, row->remark, !style->utf8);
		g_ptr_array_add(lines, elide(line->str, style->width ? style->width : G_MAXINT,
					     style->utf8));
	}
	return lines;
}
