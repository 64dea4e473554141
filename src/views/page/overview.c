/* SPDX-License-Identifier: MIT */
/* The part of the HTML page that comes from the overview's analysis. */
#include "group/holders.h"
#include "group/huge_blocks.h"
#include "group/snapshot.h"
#include "group/times.h"
#include "views/history.h"
#include "views/view.h"

#define MOST_HOLDERS 200
#define HISTORY_LINES 8

static void add_sentences(Document *document)
{
	struct table *table = document_add_table(document, "sentences", NULL);

	table_add_column(table, "text", NULL, UNIT_TEXT);
	for (unsigned int i = 0; i < document->preamble->len; i++)
		table_row_add(table_add_row(table), text_cell(document->preamble->pdata[i]));
}

static void add_holders(const struct report *report)
{
	const GPtrArray *fields = report_metrics(report, METRICS(METRIC_HELD_BYTES, METRIC_HELD));
	const Grouping *holders =
		snapshot_group(report, PART_HOLDERS,
			       report_keys(report, 0,
					   KEYS(BY_CONTAINER, BY_OBJECT, BY_HOLDER_CONTAINER,
						BY_HOLDER, BY_HOLDER_PID)),
			       NULL);
	struct table *table =
		report_table(report, "holders", NULL,
			     report_keys(report, 0, KEYS(BY_CONTAINER, BY_OBJECT)), fields);

	report_add_rows(table, holders->groups, fields, MOST_HOLDERS);
	ADD_COLUMNS(table, { "holder", NULL, UNIT_TEXT }, { "example", NULL, UNIT_TEXT });
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];

		ADD_CELLS(row, text_cell(holders_name(report, row->source, 1)),
			  text_cell(holders_example(row->source)));
	}
}

static void add_host(const struct report *report)
{
	const struct row_set *set = report_set(report, report->sets->len - 1);
	const struct snapshot *snapshot = set->catalog->snapshot;

	snapshot_table(
		report, "uses", NULL,
		snapshot_group(report, PART_USES, report_keys(report, 0, NULL), NAMES("use")),
		snapshot_metrics(report, PART_USES, NAMES("bytes")), 0);
	document_summarize(report->document, "dying", UNIT_COUNT,
			   NUMBER_CELL(snapshot_sum(report, PART_DYING, "dying")));
	if (snapshot && snapshot->header)
		document_summarize(
			report->document, "snapshot_date", UNIT_TEXT,
			text_cell(times_text(report->document, set, snapshot->header->snapshot.time,
					     "%F %T %:z")));
}

static void add_blocks(const struct report *report)
{
	const GPtrArray *list = report_keys(report, 0, KEYS(BY_CONTAINER));
	const Grouping *hosts =
		snapshot_group(report, PART_BLOCKS, report_keys(report, 0, NULL), NAMES("map"));
	struct table *table;

	if (hosts->groups->len != 1)
		return;
	snapshot_table(report, "blocks", NULL, hosts,
		       snapshot_metrics(report, PART_BLOCKS,
					NAMES("free_bytes", "free", "compactable", "blocked")),
		       0);
	document_summarize(report->document, "block_bytes", UNIT_BYTES,
			   NUMBER_CELL(huge_blocks_of(report).block_bytes));
	table = snapshot_table(
		report, "blockers", NULL, snapshot_group(report, PART_BLOCKERS, list, NULL),
		snapshot_metrics(report, PART_BLOCKERS, NAMES("gain_low", "gain_high")), 0);
	table_add_column(table, "mark", NULL, UNIT_ID);
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];

		table_row_add(row, NUMBER_CELL(row_id(((const struct group *)row->source)->first,
						      "mark")));
	}
}

static void draw(struct report *report)
{
	view_overview.draw(report);
	add_sentences(report->document);
	if (report->has_history)
		history_add_table(report, "history", false, HISTORY_LINES);
	if (!report->has_snapshot)
		return;
	add_host(report);
	add_blocks(report);
	if (report->any_snapshot & SNAPSHOT_HOLDERS)
		add_holders(report);
}

const struct view view_page_overview = { .name = "overview", .draw = draw };
