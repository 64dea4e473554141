/* SPDX-License-Identifier: MIT */
/* The plain report: a row for each combination of the keys. */
#include "group/snapshot.h"
#include "views/view.h"

#define USUAL_CACHES 10
#define ROWS_WITH_PATHS 5
#define PATHS_PER_ROW 3
#define SMALLEST_PATH 0.05

static void add_nested_rows(struct report *report, struct table *table, const Grouping *rows,
			    const GPtrArray *ranking, const GPtrArray *fields)
{
	Grouping *parents = report_group(report, report_keys(report, 1, NULL), ranking);
	unsigned int limit = report->options->limit ? report->options->limit : G_MAXUINT;

	table->tree = true;
	grouping_nest(parents, rows);
	for (unsigned int i = 0; i < parents->groups->len; i++) {
		const struct group *parent = parents->groups->pdata[i];
		unsigned int shown = i < limit ? MIN(limit, parent->children->len) : 0;

		if (shown)
			report_add_row(table, parent, fields);
		for (unsigned int j = 0; j < shown; j++)
			report_add_row(table, parent->children->pdata[j], fields)->nested = true;
		table->omitted += parent->children->len - shown;
	}
}

static void add_paths(struct report *report, const struct table *table, Grouping *rows,
		      const GPtrArray *ranking)
{
	const struct metric *weight = ranking->pdata[0];
	unsigned int n_keys = rows->keys->len;
	struct grouping_request request;

	/* A snapshot has no paths. */
	if (metric_is_of_snapshot(weight)) {
		weight = &metrics[METRIC_LIVE_BYTES];
		ranking = report_metrics(report, METRICS(METRIC_LIVE_BYTES));
	}
	request = report_request(report, report_keys(report, n_keys, KEYS(BY_STACK)), ranking);
	request.part = NO_PART;
	grouping_nest(rows, report_group_as(report, request));
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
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
						(char *)document_text(report->document, "%.0f%% %s",
								      100 * part / whole,
								      path->values[n_keys].text));
		}
	}
}

static void draw(struct report *report)
{
	const GPtrArray *list = report->query->keys;
	GPtrArray *ranking = report_ranking(report, NULL);
	GPtrArray *fields = report_fields(report, METRICS(METRIC_BYTES_ALLOC, METRIC_LIVE_BYTES,
							  METRIC_ALLOCS, METRIC_LIVE, METRIC_FRAG,
							  METRIC_WASTE, METRIC_PINGPONG));
	Grouping *rows = report_group(report, list, ranking);
	struct table *table = report_table(report, "rows", NULL, list, fields);
	bool for_people = report->options->audience == FOR_PEOPLE;

	if (for_people && !report->options->flat && list->len > 1)
		add_nested_rows(report, table, rows, ranking, fields);
	else
		report_add_rows(table, rows->groups, fields, report->options->limit);
	if (for_people && report_has_stacks(report) &&
	    !g_ptr_array_find((GPtrArray *)list, &keys[BY_STACK], NULL))
		add_paths(report, table, rows, ranking);
	/* Without the scan, this is all that is known of the caches. */
	if (report->has_snapshot && !document_figure(report->document, "scanned").number &&
	    query_uses(report->query, BY_CACHE))
		snapshot_add_caches(report, report_keys(report, 0, NULL), USUAL_CACHES);
	if (report->has_events && !report_has_stacks(report) && query_uses(report->query, BY_STACK))
		document_warn(
			report->document,
			"no stacks were recorded, so each is the allocating function alone\nRecord with -g.");
}

const struct view view_rows = {
	.name = "rows",
	.default_keys = KEYS(BY_CONTAINER, BY_CALLSITE),
	.snapshot_keys = KEYS(BY_CONTAINER, BY_KIND),
	.details = KEYS(BY_STACK),
	.draw = draw,
};
