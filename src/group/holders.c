/* SPDX-License-Identifier: MIT */
#include "group/holders.h"

#include <inttypes.h>

#include "group/snapshot.h"
#include "group/things.h"

const GPtrArray *holders_alike(const struct report *report, const struct group *payer)
{
	return snapshot_split(report, payer, PART_HOLDERS,
			      KEYS(BY_HOLDER_CONTAINER, BY_HOLDER, BY_OBJECT), NULL);
}

const GPtrArray *holders_processes(const struct report *report, const struct group *alike)
{
	return snapshot_split(report, alike, PART_HOLDERS, KEYS(BY_HOLDER_PID), NULL);
}

bool holders_is_unexplained(const struct group *group)
{
	return g_str_equal(row_text(group->first, "object"), UNEXPLAINED);
}

const char *holders_example(const struct group *group)
{
	const char *example = row_text(group->largest, "example");

	return *example ? example : NULL;
}

/* Without the scan, the counts have to stand in for the bytes. */
static uint64_t size_of(const struct group *group)
{
	return group->sums.known & KNOWN_HELD_BYTES ? group->sums.counters.held_bytes :
						      group->sums.counters.held;
}

/* The one of its @processes that has most of a group of like holders, or else NULL. */
static const struct group *dominant_of(const struct group *alike, const GPtrArray *processes)
{
	const struct group *first = processes->pdata[0];

	return processes->len == 1 || size_of(first) > size_of(alike) / 2 ? first : NULL;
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
	const GPtrArray *processes = holders_processes(report, alike);
	const struct group *dominant = dominant_of(alike, processes);
	const struct group *group = dominant ? dominant : alike;
	const char *name = holders_name(report, group, dominant ? 1 : processes->len);

	return things_in(report->document, group->sums.counters.held,
			 row_text(group->first, "object"), name);
}

struct cell holders_pid(const struct report *report, const struct group *alike)
{
	const struct group *process =
		alike ? dominant_of(alike, holders_processes(report, alike)) : NULL;

	return process ? process->values[process->n_values - 1] : NULL_CELL;
}
