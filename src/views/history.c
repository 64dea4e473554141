/* SPDX-License-Identifier: MIT */
#include "views/history.h"

#include "group/rises.h"
#include "group/times.h"

#define FULL_TIME "%FT%T%:z"

static struct cell time_cell(const struct report *report, const struct group *group, uint64_t time)
{
	if (!rise_is_telling(group))
		return NULL_CELL;
	return text_cell(report->options->audience == FOR_PEOPLE ?
				 times_of_day(report, group->set, time) :
				 times_text(report->document, group->set, time, FULL_TIME));
}

static void add_row(const struct report *report, struct table *table, const struct group *group)
{
	const struct history *history = group->set->catalog->history;
	const struct rise *rise = rise_of(group);
	const char *holder = rise_is_telling(group) ? rise_holder(report, group) : NULL;
	struct table_row *row = report_add_row(table, group, NULL);

	ADD_CELLS(row, NUMBER_CELL(rise_bytes(group)), NUMBER_CELL(rise->low),
		  NUMBER_CELL(rise->high), time_cell(report, group, rise_start(group)),
		  time_cell(report, group, rise_end(group)), rise_series(group),
		  REAL_CELL(catalog_seconds(group->set->catalog, history->start)),
		  REAL_CELL(catalog_seconds(group->set->catalog, history_end(history))),
		  text_cell(holder),
		  holder && row_id(rise->holder, "pid") ? NUMBER_CELL(row_id(rise->holder, "pid")) :
							  NULL_CELL);
	row->remark = holder;
}

struct table *history_add_table(const struct report *report, const char *name, bool only_grown,
				unsigned int limit)
{
	static const struct column columns[] = {
		{ "rise_bytes", "ROSE BY", UNIT_BYTES },
		{ "low_bytes", "FROM", UNIT_BYTES, .optional = true },
		{ "high_bytes", "TO", UNIT_BYTES },
		{ "rise_start", "BETWEEN", UNIT_TEXT },
		{ "rise_end", "AND", UNIT_TEXT },
		{ "series", "HELD OVER TIME", UNIT_SERIES },
		{ "series_start", NULL, UNIT_SECONDS, TO_MACHINES },
		{ "series_end", NULL, UNIT_SECONDS, TO_MACHINES },
		{ "description", NULL, UNIT_TEXT, TO_MACHINES },
		{ "holder_pid", NULL, UNIT_ID, TO_MACHINES },
	};
	const GPtrArray *list = report_cgroup_keys(report, BY_CONTAINER);
	const GPtrArray *rises = rises_group(report, list);
	struct table *table = report_table(
		report, name, only_grown ? "What grew, by the snapshots" : NULL, list, NULL);

	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	for (unsigned int i = 0; i < rises->len; i++) {
		if (only_grown && !rise_is_telling(rises->pdata[i]))
			continue;
		if (limit && table->rows->len == limit)
			table->omitted++;
		else
			add_row(report, table, rises->pdata[i]);
	}
	return table;
}

void history_lead(const struct report *report, bool only_grown, unsigned int limit)
{
	Document *document = report->document;
	struct table *sampled = document->tables->pdata[0];
	bool replaces = !sampled->rows->len;

	if (report->options->audience == FOR_PROGRAMS)
		history_add_table(report, "history", only_grown, limit);
	if (!replaces && report->options->audience != FOR_PEOPLE)
		return;
	history_add_table(report, "rows", only_grown, limit);
	g_ptr_array_insert(document->tables, 0,
			   g_ptr_array_steal_index(document->tables, document->tables->len - 1));
	if (replaces)
		g_ptr_array_remove(document->tables, sampled);
	else if (!sampled->title)
		sampled->title = "What the samples found live";
	document->if_empty = "Nothing grew much from snapshot to snapshot.";
}
