/* SPDX-License-Identifier: MIT */
/* The plain report: a row for each combination of the keys. */
#include "views/canvas.h"

#define ROWS_WITH_PATHS 5
#define PATHS_PER_ROW 3
#define SMALLEST_PATH 0.05

static void add_nested_rows(struct canvas *canvas, struct sheet *sheet, const Grouping *rows,
			    const GPtrArray *order, const GPtrArray *fields)
{
	Grouping *parents = canvas_group(canvas, canvas_keys(canvas, 1, ""), order);
	unsigned int limit = canvas->options->limit ? canvas->options->limit : G_MAXUINT;

	sheet->tree = true;
	grouping_nest(parents, rows);
	for (unsigned int i = 0; i < parents->groups->len; i++) {
		const struct group *parent = parents->groups->pdata[i];
		unsigned int shown = i < limit ? MIN(limit, parent->children->len) : 0;

		if (shown)
			canvas_add_row(sheet, parent, fields);
		for (unsigned int j = 0; j < shown; j++)
			canvas_add_row(sheet, parent->children->pdata[j], fields)->nested = true;
		sheet->omitted += parent->children->len - shown;
	}
}

static void add_paths(struct canvas *canvas, const struct sheet *sheet, Grouping *rows,
		      const GPtrArray *order)
{
	const struct metric *weight = order->pdata[0];
	unsigned int n_keys = rows->keys->len;

	grouping_nest(rows, canvas_group(canvas, canvas_keys(canvas, n_keys, "stack"), order));
	for (unsigned int i = 0; i < sheet->rows->len; i++) {
		struct row *row = sheet->rows->pdata[i];
		const struct group *group = row->source;
		double whole = cell_real(metric_value(weight, &group->sums));

		if (group->n_values != n_keys || group->rank >= ROWS_WITH_PATHS || !group->children)
			continue;
		row->paths = g_ptr_array_new();
		for (unsigned int j = 0; j < MIN(PATHS_PER_ROW, group->children->len); j++) {
			const struct group *path = group->children->pdata[j];
			double part = cell_real(metric_value(weight, &path->sums));

			if (part > 0 && (!j || part >= whole * SMALLEST_PATH) &&
			    weight->unit != UNIT_PERCENT && weight->unit != UNIT_NANOSECONDS)
				g_ptr_array_add(row->paths,
						(char *)document_text(canvas->document, "%.0f%% %s",
								      100 * part / whole,
								      path->values[n_keys].text));
		}
	}
}

static void draw(struct canvas *canvas)
{
	const GPtrArray *list = canvas->query->keys;
	GPtrArray *order = canvas_order(canvas, NULL);
	GPtrArray *fields =
		canvas_fields(canvas, "bytes_alloc,live_bytes,allocs,live,frag,waste,pingpong");
	Grouping *rows = canvas_group(canvas, list, order);
	struct sheet *sheet = canvas_sheet(canvas, "rows", NULL, list, fields);
	bool for_people = canvas->options->audience == FOR_PEOPLE;

	if (for_people && !canvas->options->flat && list->len > 1)
		add_nested_rows(canvas, sheet, rows, order, fields);
	else
		canvas_add_rows(sheet, rows->groups, fields, canvas->options->limit);
	if (for_people && canvas_has_stacks(canvas) &&
	    !g_ptr_array_find((GPtrArray *)list, key_find("stack"), NULL))
		add_paths(canvas, sheet, rows, order);
	if (!canvas_has_stacks(canvas) && query_uses(canvas->query, "stack"))
		document_warn(
			canvas->document,
			"no stacks were recorded, so each is the allocating function alone\nRecord with -g.");
}

const struct view view_rows = { "rows", "container,callsite", "stack", false, draw };
