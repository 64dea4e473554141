/* SPDX-License-Identifier: MIT */
/* Who holds dentries, how many of them are negative, and in which directories and filesystems. */
#include "views/dentries.h"

#include "group/snapshot.h"

#define USUAL_ROWS 8

NOTE_KEY(by_directory, "directory", dentries.directory);
NOTE_KEY(by_filesystem, "filesystem", dentries.filesystem);

static void add_negative(void *negative, const struct row *row, const void *data)
{
	*(uint64_t *)negative += row->attribution.note->dentries.negative;
}

static struct cell negative_value(const struct sums *sums)
{
	return NUMBER_CELL(*(const uint64_t *)sums->own);
}

static const struct own_sums negatives = { sizeof(uint64_t), add_negative };
static const struct metric negative = { "negative", .unit = UNIT_COUNT, .value = negative_value };

static bool has_directory(const struct row_set *set, const struct row *row, const void *data)
{
	return *row->attribution.note->dentries.directory;
}

/* By @list, and then by the directory and the filesystem, if they are wanted. */
static Grouping *group_by(struct report *report, const GPtrArray *list, bool directory,
			  bool filesystem)
{
	g_autoptr(GPtrArray) all = g_ptr_array_copy((GPtrArray *)list, NULL, NULL);
	const struct grouping_request usual = report->request;
	Grouping *grouping;

	if (directory)
		g_ptr_array_add(all, (void *)&by_directory);
	if (filesystem)
		g_ptr_array_add(all, (void *)&by_filesystem);
	report->request.accept = directory ? has_directory : NULL;
	report->request.own = &negatives;
	grouping = snapshot_group(report, NOTE_DENTRIES, all);
	report->request = usual;
	return grouping;
}

Grouping *dentries_group(struct report *report, const GPtrArray *list)
{
	Grouping *holders = group_by(report, list, false, false);

	grouping_nest(holders, group_by(report, list, true, true));
	return holders;
}

uint64_t dentries_negative(const struct group *group)
{
	return negative_value(&group->sums).number;
}

const char *dentries_directory(const struct group *top)
{
	return top ? top->first->attribution.note->dentries.directory : NULL;
}

const struct group *dentries_top(const struct group *group)
{
	for (unsigned int i = 0; group->children && i < group->children->len; i++)
		if (!g_str_equal(dentries_directory(group->children->pdata[i]), OVERFLOWED))
			return group->children->pdata[i];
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
	bool for_people = report->options->audience == FOR_PEOPLE;
	const GPtrArray *list = report->query->keys;
	const struct metric *const *fields = FIELDS(snapshot_count(report, "dentries"), &negative,
						    snapshot_bytes(report, "bytes"));
	const Grouping *directories = group_by(report, list, true, true);
	struct table *table = snapshot_table(report, "rows", NULL, dentries_group(report, list),
					     fields, USUAL_ROWS);

	/* People have the table of directories right below. */
	if (!for_people) {
		table_add_column(table, "top_directory", NULL, UNIT_TEXT);
		for (unsigned int i = 0; i < table->rows->len; i++) {
			struct table_row *row = table->rows->pdata[i];

			table_row_add(row,
				      text_cell(dentries_directory(dentries_top(row->source))));
		}
	}
	snapshot_table(report, "directories", "The fullest directories", directories,
		       for_people ? FIELDS(fields[0], fields[1]) : fields, USUAL_ROWS);
	snapshot_table(report, "filesystems", "By filesystem", group_by(report, list, false, true),
		       fields, USUAL_ROWS);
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
