/* SPDX-License-Identifier: MIT */
/* What kmem stat prints: the allocations of each cgroup. */
#include "group/labels.h"
#include "group/report.h"
#include "views/view.h"

static GPtrArray *choose_fields(const struct report *report, bool for_people)
{
	if (for_people)
		return report_metrics(report,
				      METRICS(METRIC_ALLOCS, METRIC_BYTES_REQ, METRIC_BYTES_ALLOC,
					      METRIC_FAILED, METRIC_FRAG));
	return report_all_metrics(report);
}

static GPtrArray *choose_keys(const struct report *report)
{
	if (report->options->wants_labels)
		return labels_append(report_keys(report, 0, KEYS(BY_CGROUP)));
	return report_keys(report, 0, KEYS(BY_CGROUP, BY_CONTAINER, BY_POD, BY_IMAGE));
}

static void draw(struct report *report)
{
	bool for_people = report->options->audience == FOR_PEOPLE;
	GPtrArray *list = choose_keys(report);
	GPtrArray *fields = choose_fields(report, for_people);
	const Grouping *rows =
		report_group(report, list, report_metrics(report, METRICS(METRIC_BYTES_ALLOC)));
	struct table *table = report_table(report, "rows", NULL, list, fields);

	for (unsigned int i = 0; i < table->columns->len; i++) {
		table_column(table, i)->optional = false;
		table_column(table, i)->shown_to = i >= 2 && i < list->len ? TO_MACHINES : TO_ALL;
	}
	for (unsigned int i = 0; i < rows->groups->len; i++) {
		const struct group *group = rows->groups->pdata[i];
		const struct table_row *row = report_add_row(table, group, fields);

		/* A cgroup that is no container has its path for a name, and once is enough. */
		if (for_people && cell_compare(group->values[0], group->values[1]) == 0)
			*table_row_cell(row, 1) = NULL_CELL;
		if (group->first->attribution.overflow)
			document_warn(
				report->document,
				"the kernel's map of cgroups was full, so some are counted together as " OVERFLOWED
				"\nRaise --max-cgroups.");
	}
}

const struct view view_counts = {
	.name = "counts",
	.default_keys = KEYS(BY_CGROUP),
	.streams = true,
	.draw = draw,
};
