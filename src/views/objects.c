/* SPDX-License-Identifier: MIT */
/* What a sample of anonymous objects points at. It gives evidence, and never a type. */
#include "group/evidence.h"
#include "group/snapshot.h"
#include "views/view.h"

#define USUAL_ROWS 15

static void describe(const struct report *report, struct table_row *row, const Grouping *caches)
{
	const struct group *cluster = row->source;
	const struct group *cache = grouping_find(caches, cluster->values);

	ADD_CELLS(row, cache ? REAL_CELL(evidence_share(cluster, cache)) : NULL_CELL,
		  NUMBER_CELL(snapshot_figure(cluster, "sampled")),
		  nonempty_cell(row_text(cluster->first, "evidence")),
		  nonempty_cell(row_text(cluster->first, "symbol")),
		  nonempty_cell(row_text(cluster->first, "module")),
		  text_cell(evidence_words(report, cluster)));
}

static void draw(struct report *report)
{
	static const struct column columns[] = {
		{ "share", NULL, UNIT_PERCENT },
		{ "sampled", NULL, UNIT_COUNT, TO_MACHINES },
		{ "evidence", NULL, UNIT_TEXT, TO_MACHINES },
		{ "symbol", NULL, UNIT_TEXT, TO_MACHINES },
		{ "module", NULL, UNIT_TEXT, TO_MACHINES },
		{ "words", "THE OBJECTS", UNIT_TEXT, TO_PEOPLE, .is_wordy = true },
	};
	const GPtrArray *list = report_keys(report, G_MAXUINT, KEYS(BY_CACHE));
	const Grouping *caches = snapshot_group(report, PART_HOLDINGS, list, NULL);
	const GPtrArray *fields = report_metrics(report, METRICS(METRIC_HELD_BYTES));
	struct table *table = report_table(report, "rows", NULL, list, fields);

	table_column(table, list->len)->heading = "ABOUT";
	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	report_add_rows(table, snapshot_group(report, PART_OBJECTS, list, EVIDENCE_TEXTS)->groups,
			fields, report_limit(report, USUAL_ROWS));
	for (unsigned int i = 0; i < table->rows->len; i++)
		describe(report, table->rows->pdata[i], caches);
	snapshot_require_scan(report);
	report->is_crowded = true;
	report->document->if_empty =
		"No objects were sampled, which says nothing of what they are.";
	document_hint(report->document,
		      "Bytes and shares are estimates, from a few hundred objects of each cache.");
	if (!(report->all_snapshots & SNAPSHOT_THOROUGH))
		document_hint(
			report->document,
			"This snapshot sampled only very large piles. For more, run: sudo kmem snapshot --view=objects");
}

const struct view view_objects = {
	.name = "objects",
	.needs = NEEDS_SNAPSHOT,
	.default_keys = KEYS(BY_CONTAINER, BY_CACHE),
	.has_own_columns = true,
	.draw = draw,
};
