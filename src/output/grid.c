/* SPDX-License-Identifier: MIT */
#include "output/grid.h"

#include <libsmartcols.h>

#include "model/text.h"
#include "output/human.h"

#define GAP 2
#define BRANCH_WIDTH 2
#define PATH_INDENT "      "
/* Optional columns go before text shrinks below the first of these, and it never passes the second.
 */
#define COMFORTABLE_TEXT 24
#define NARROWEST_TEXT 8

#define SMALL_SPARKLINE 15

struct lane {
	unsigned int index; /* in the sheet */
	const struct column *column;
	char *heading;
	GPtrArray *texts; /* by row */
	unsigned int width;
	unsigned int least; /* equal to the width, unless it can shrink */
};

static void lane_clear(void *data)
{
	struct lane *lane = data;

	g_free(lane->heading);
	g_ptr_array_unref(lane->texts);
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

/* Cuts out the middle, because paths and generated names tend to differ at their ends. */
static char *elide(const char *text, unsigned int width, bool utf8)
{
	const char *mark = utf8 ? "…" : "..";
	unsigned int left = text_width(text);
	unsigned int used = text_width(mark);
	const char *head = text;
	const char *tail;

	if (left <= width)
		return g_strdup(text);
	for (; used + character_width(head) <= (width + 1) / 2; head = g_utf8_next_char(head)) {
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

static char *cell_text(const struct sheet *sheet, const struct row *row, unsigned int index,
		       bool utf8)
{
	unsigned int shown = sheet->tree && !index && row->nested ? 1 : index;
	const struct column *column = sheet_column(sheet, shown);
	struct cell cell = *row_cell(row, shown);
	GString *text = g_string_new(NULL);

	/* The whole of a stack stands beneath its row. */
	if (column->unit == UNIT_STACK && cell.text && strchr(cell.text, ';'))
		cell.text = strrchr(cell.text, ';') + 1;
	if (column->unit != UNIT_SERIES)
		human_cell(text, cell, column->unit, utf8);
	if (!index && row->in_doubt)
		g_string_append(text, " *");
	return g_string_free(text, FALSE);
}

static struct lane make_lane(const struct sheet *sheet, unsigned int index, bool utf8)
{
	const struct column *column = sheet_column(sheet, index);
	struct lane lane = { index, column, heading_of(column),
			     g_ptr_array_new_with_free_func(g_free) };
	bool branches = sheet->tree && !index;

	if (branches) {
		g_autofree char *first = lane.heading;
		g_autofree char *second = heading_of(sheet_column(sheet, 1));

		lane.heading = g_strconcat(first, " / ", second, NULL);
	}
	lane.width = text_width(lane.heading);
	for (unsigned int i = 0; i < sheet->rows->len; i++) {
		const struct row *row = sheet->rows->pdata[i];

		g_ptr_array_add(lane.texts, cell_text(sheet, row, index, utf8));
		lane.width = MAX(lane.width, text_width(lane.texts->pdata[i]) +
						     (branches && row->nested ? BRANCH_WIDTH : 0));
	}
	if (column->unit == UNIT_SERIES && sheet->rows->len)
		lane.width = MAX(SMALL_SPARKLINE, row_cell(sheet->rows->pdata[0], index)->length);
	lane.least = is_text(column) || branches ?
			     MIN(lane.width, COMFORTABLE_TEXT + (branches ? 8 : 0)) :
			     lane.width;
	if (column->unit == UNIT_SERIES)
		lane.least = MIN(lane.width, SMALL_SPARKLINE);
	return lane;
}

static bool is_redundant(const struct sheet *sheet, unsigned int index)
{
	if (sheet->tree && index <= 1)
		return index == 1;
	return index && sheet_column(sheet, index)->unit == UNIT_STACK &&
	       (sheet_find_column(sheet, "callsite") >= 0 ||
		sheet_find_column(sheet, "function") >= 0);
}

static unsigned int total_width(const GArray *lanes, bool least)
{
	unsigned int total = 0;

	for (unsigned int i = 0; i < lanes->len; i++) {
		const struct lane *lane = &g_array_index(lanes, struct lane, i);

		total += (least ? lane->least : lane->width) + (i ? GAP : 0);
	}
	return total;
}

static void fit(GArray *lanes, unsigned int width)
{
	for (unsigned int i = lanes->len; i-- && total_width(lanes, true) > width;)
		if (g_array_index(lanes, struct lane, i).column->optional)
			g_array_remove_index(lanes, i);
	while (total_width(lanes, false) > width) {
		struct lane *widest = NULL;

		for (unsigned int i = 0; i < lanes->len; i++) {
			struct lane *lane = &g_array_index(lanes, struct lane, i);
			bool shrinks = lane->width > lane->least ||
				       (is_text(lane->column) && lane->width > NARROWEST_TEXT);

			if (shrinks && (!widest || (int)(lane->width - lane->least) >
							   (int)(widest->width - widest->least)))
				widest = lane;
		}
		if (!widest)
			return;
		widest->width--;
	}
}

static char *fitted_text(const struct sheet *sheet, const struct lane *lane, unsigned int row_index,
			 bool utf8)
{
	const struct row *row = sheet->rows->pdata[row_index];
	GString *sparkline;

	if (lane->column->unit != UNIT_SERIES)
		return elide(lane->texts->pdata[row_index],
			     lane->width - (row->nested && !lane->index ? BRANCH_WIDTH : 0), utf8);
	sparkline = g_string_new(NULL);
	human_sparkline(sparkline, *row_cell(row, lane->index), lane->width, utf8);
	return g_string_free(sparkline, FALSE);
}

static void fill(struct libscols_table *table, const struct sheet *sheet, const GArray *lanes,
		 const struct style *style)
{
	struct libscols_line *parent = NULL;

	for (unsigned int j = 0; j < lanes->len; j++) {
		const struct lane *lane = &g_array_index(lanes, struct lane, j);
		g_autofree char *heading = elide(lane->heading, lane->width, style->utf8);
		int flags = is_text(lane->column) || lane->column->unit == UNIT_SERIES ?
				    0 :
				    SCOLS_FL_RIGHT;

		scols_table_new_column(table, heading, 0,
				       sheet->tree && !j ? SCOLS_FL_TREE : flags);
	}
	for (unsigned int i = 0; i < sheet->rows->len; i++) {
		const struct row *row = sheet->rows->pdata[i];
		struct libscols_line *line =
			scols_table_new_line(table, row->nested ? parent : NULL);

		if (!row->nested)
			parent = line;
		for (unsigned int j = 0; j < lanes->len; j++) {
			g_autofree char *text = fitted_text(
				sheet, &g_array_index(lanes, struct lane, j), i, style->utf8);

			scols_line_set_data(line, j, text);
		}
	}
}

char **grid_lines(const struct sheet *sheet, const struct style *style)
{
	g_autoptr(GArray) lanes = g_array_new(FALSE, FALSE, sizeof(struct lane));
	struct libscols_table *table = scols_new_table();
	char *text = NULL;
	char **lines;

	g_array_set_clear_func(lanes, lane_clear);
	for (unsigned int i = 0; i < sheet->columns->len; i++)
		if (!is_redundant(sheet, i))
			g_array_append_vals(lanes,
					    (struct lane[]){ make_lane(sheet, i, style->utf8) }, 1);
	if (style->width)
		fit(lanes, style->width);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_set_column_separator(table, "  ");
	scols_table_enable_noencoding(table, 1);
	scols_table_enable_ascii(table, !style->utf8);
	fill(table, sheet, lanes, style);
	scols_print_table_to_string(table, &text);
	lines = g_strsplit(text ? text : "", "\n", -1);
	for (char **line = lines; *line; line++)
		g_strchomp(*line);
	free(text);
	scols_unref_table(table);
	return lines;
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

GPtrArray *grid_path_lines(const struct sheet *sheet, const struct row *row,
			   const struct style *style)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	for (unsigned int i = 0; i < sheet->columns->len; i++) {
		const struct cell *cell = row_cell(row, i);

		if (sheet_column(sheet, i)->unit == UNIT_STACK && cell->text &&
		    strchr(cell->text, ';') && (i || !row->nested))
			wrap_path(lines, cell->text, style);
	}
	for (unsigned int i = 0; row->paths && i < row->paths->len; i++)
		wrap_path(lines, row->paths->pdata[i], style);
	return lines;
}
