/* SPDX-License-Identifier: MIT */
/* Who holds dentries, how many of them are negative, and in which directories and filesystems. */
#include "views/dentries.h"

#include "group/snapshot.h"
#include "views/view.h"

#define USUAL_ROWS 8

static bool has_directory(const struct row *row, const void *data)
{
	return *row_text(row, "directory");
}

const struct group *dentries_top(const struct report *report, const struct group *group)
{
	const GPtrArray *all = snapshot_split(report, group, PART_DENTRIES, NULL,
					      NAMES("directory", "filesystem"));

	for (unsigned int i = 0; i < all->len; i++)
		if (*dentries_directory(all->pdata[i]) &&
		    !g_str_equal(dentries_directory(all->pdata[i]), OVERFLOWED))
			return all->pdata[i];
	return NULL;
}

static void warn_of_overflow(const struct report *report, const Grouping *directories)
{
	for (unsigned int i = 0; i < directories->groups->len; i++)
		if (g_str_equal(dentries_directory(directories->groups->pdata[i]), OVERFLOWED))
			document_warn(
				report->document,
				"the table of directories was full, so the smallest count as " OVERFLOWED
				", and the others may be a little low");
}

static void draw(struct report *report)
{
	const GPtrArray *list = report->query->keys;
	const GPtrArray *fields =
		snapshot_metrics(report, PART_DENTRIES, NAMES("dentries", "negative", "bytes"));
	struct grouping_request request =
		snapshot_request(report, PART_DENTRIES, list, NAMES("directory", "filesystem"));
	const Grouping *directories;
	struct table *table = snapshot_table(report, "rows", NULL,
					     snapshot_group(report, PART_DENTRIES, list, NULL),
					     fields, USUAL_ROWS);

	/* People have the table of directories right below. */
	table_add_column(table, "top_directory", NULL, UNIT_TEXT)->shown_to = TO_MACHINES;
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];

		table_row_add(row,
			      text_cell(dentries_directory(dentries_top(report, row->source))));
	}
	request.accept = has_directory;
	directories = report_group_as(report, request);
	table = snapshot_table(report, "directories", "The fullest directories", directories,
			       fields, USUAL_ROWS);
	table_column(table, table->columns->len - 1)->shown_to = TO_MACHINES;
	snapshot_table(report, "filesystems", "By filesystem",
		       snapshot_group(report, PART_DENTRIES, list, NAMES("filesystem")), fields,
		       USUAL_ROWS);
	snapshot_require_scan(report);
	warn_of_overflow(report, directories);
	document_hint(report->document,
		      "A negative dentry remembers a lookup of a name that does not exist.");
}

const struct view view_dentries = {
	.name = "dentries",
	.needs = NEEDS_SNAPSHOT,
	.default_keys = KEYS(BY_CONTAINER),
	.has_own_columns = true,
	.draw = draw,
};
