/* SPDX-License-Identifier: MIT */
/* What removed cgroups still hold, how many the kernel has not yet freed, and what pins those. */
#include "group/snapshot.h"
#include "views/view.h"

#define USUAL_ROWS 10
#define USUAL_PARENTS 5

static bool has_exited(const struct row *row, const void *data)
{
	return row->exited;
}

static void add_holdings(struct report *report)
{
	GPtrArray *fields = report_fields(report, NULL);
	struct grouping_request request =
		report_request(report, report->query->keys, report_ranking(report, NULL));
	const Grouping *rows;

	request.domain = NULL;
	request.accept = has_exited;
	rows = report_group_as(report, request);
	report_add_rows(
		report_table(report, "rows", "What removed cgroups still hold", rows->keys, fields),
		rows->groups, fields, report_limit(report, USUAL_ROWS));
}

static bool sees_all_cgroups(const struct report *report)
{
	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct snapshot *snapshot = report_set(report, i)->catalog->snapshot;

		if (!snapshot || !snapshot->header || snapshot_has(snapshot, SNAPSHOT_SOME_CGROUPS))
			return false;
	}
	return true;
}

static void draw(struct report *report)
{
	uint64_t dying = snapshot_sum(report, PART_DYING, "dying");
	const struct table *pins;

	add_holdings(report);
	snapshot_require_scan(report);
	document_summarize(report->document, "dying", UNIT_COUNT,
			   sees_all_cgroups(report) ? NUMBER_CELL(dying) : NULL_CELL);
	snapshot_table(
		report, "dying", "Dying: removed, and not yet freed",
		snapshot_group(report, PART_DYING, report_cgroup_keys(report, BY_CGROUP), NULL),
		snapshot_metrics(report, PART_DYING, NAMES("dying")), USUAL_PARENTS);
	pins = snapshot_table(
		report, "pins", "The pages that keep them dying, by filesystem",
		snapshot_group(report, PART_PINS, report_cgroup_keys(report, BY_CGROUP),
			       NAMES("filesystem")),
		snapshot_metrics(report, PART_PINS, NAMES("cgroups", "bytes")), USUAL_PARENTS);
	if (!dying && sees_all_cgroups(report))
		document_hint(report->document, "No removed cgroup%s is still dying.",
			      report->query->filters->len ? " that passes the filters" : "");
	else if (dying && !pins->rows->len && document_figure(report->document, "scanned").number)
		document_hint(report->document,
			      "No page pins them. A socket may, or they are just being freed.");
}

const struct view view_exited = {
	.name = "exited",
	.needs = NEEDS_SNAPSHOT,
	.default_keys = KEYS(BY_CGROUP, BY_KIND, BY_CACHE),
	.draw = draw,
};
