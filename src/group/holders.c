/* SPDX-License-Identifier: MIT */
#include "group/holders.h"

#include <inttypes.h>

#include "group/snapshot.h"
#include "group/things.h"

static void keep_largest(void *own, const struct row *row, const void *data)
{
	const struct row **largest = own;

	if (!*largest || row->counters.held_bytes > (*largest)->counters.held_bytes)
		*largest = row;
}

static const struct own_sums largest_rows = { sizeof(const struct row *), keep_largest };

struct grouping_request holders_request(const struct report *report, const GPtrArray *list)
{
	struct grouping_request request = snapshot_request(report, PART_HOLDERS, list, NULL);

	request.own = &largest_rows;
	return request;
}

Grouping *holders_group(const struct report *report, const GPtrArray *list)
{
	return report_group_as(report, holders_request(report, list));
}

Grouping *holders_group_alike(const struct report *report, const GPtrArray *list)
{
	const GPtrArray *finer =
		report_finer_keys(report, list, KEYS(BY_HOLDER_CONTAINER, BY_HOLDER, BY_OBJECT));
	Grouping *alike = holders_group(report, finer);

	grouping_nest(alike,
		      holders_group(report, report_finer_keys(report, finer, KEYS(BY_HOLDER_PID))));
	return alike;
}

const struct row *holders_largest(const struct group *group)
{
	return *(const struct row *const *)group->sums.own;
}

bool holders_is_unexplained(const struct group *group)
{
	return g_str_equal(row_text(group->first, "object"), UNEXPLAINED);
}

const char *holders_example(const struct group *group)
{
	const char *example = row_text(holders_largest(group), "example");

	return *example ? example : NULL;
}

/* Without the scan, the counts have to stand in for the bytes. */
static uint64_t size_of(const struct group *group)
{
	return group->sums.known & KNOWN_HELD_BYTES ? group->sums.counters.held_bytes :
						      group->sums.counters.held;
}

const struct group *holders_dominant(const struct group *alike)
{
	const struct group *first = alike->children->pdata[0];

	return alike->children->len == 1 || size_of(first) > size_of(alike) / 2 ? first : NULL;
}

const char *holders_name_of_row(const struct report *report, const struct row *row)
{
	const char *name = row_text(row, "holder");
	uint64_t pid = row_id(row, "pid");
	uint64_t inner_pid = row_id(row, "inner_pid");
	Document *document = report->document;

	if (!pid)
		return *name ? name : NULL;
	return document_text(
		document, "%s%s(pid %" PRIu64 "%s)", name, *name ? " " : "", pid,
		inner_pid == pid ? "" : document_text(document, ", %" PRIu64 " inside", inner_pid));
}

const char *holders_name(const struct report *report, const struct group *group,
			 unsigned int processes)
{
	const char *container = report_text(report, group, BY_HOLDER_CONTAINER);
	const char *own = row_text(group->first, "holder");
	const char *name = processes > 1 ? document_text(report->document, "%u %s%sprocesses",
							 processes, own, *own ? " " : "") :
					   holders_name_of_row(report, group->first);

	if (!name || !container || g_str_equal(container, "/") ||
	    g_strcmp0(container, report_text(report, group, BY_CONTAINER)) == 0)
		return name;
	return document_text(report->document, "%s of %s", name, container);
}

const char *holders_sentence(const struct report *report, const struct group *alike)
{
	const struct group *dominant = holders_dominant(alike);
	const struct group *group = dominant ? dominant : alike;
	const char *name = holders_name(report, group, dominant ? 1 : alike->children->len);

	return things_in(report->document, group->sums.counters.held,
			 row_text(group->first, "object"), name);
}

const struct group *holders_top(const struct group *payer)
{
	for (unsigned int i = 0; payer->children && i < payer->children->len; i++) {
		const struct group *alike = payer->children->pdata[i];

		if (*row_text(alike->first, "object") != '[')
			return alike;
	}
	return NULL;
}

struct cell holders_pid(const struct group *alike)
{
	const struct group *process = alike ? holders_dominant(alike) : NULL;

	return process ? process->values[process->n_values - 1] : NULL_CELL;
}

void holders_add_table(const struct report *report, const char *title, const GPtrArray *groups)
{
	struct table *table =
		report_table(report, "holders", title, report_keys(report, 0, KEYS(BY_CONTAINER)),
			     report_metrics(report, METRICS(METRIC_HELD_BYTES)));

	table_add_column(table, "description", "HOLDER", UNIT_TEXT)->is_wordy = true;
	table_add_column(table, "holder", NULL, UNIT_TEXT)->shown_to = TO_MACHINES;
	table_add_column(table, "holder_pid", NULL, UNIT_ID)->shown_to = TO_MACHINES;
	table_add_column(table, "object", NULL, UNIT_TEXT)->shown_to = TO_MACHINES;
	for (unsigned int i = 0; i < groups->len; i++) {
		const struct group *alike = groups->pdata[i];
		struct table_row *row = report_add_row(
			table, alike, report_metrics(report, METRICS(METRIC_HELD_BYTES)));

		table_row_add(row, text_cell(holders_sentence(report, alike)));
		table_row_add(row, text_cell(report_text(report, alike, BY_HOLDER)));
		table_row_add(row, holders_pid(alike));
		table_row_add(row, text_cell(row_text(alike->first, "object")));
		row->remark = holders_example(alike);
	}
}
