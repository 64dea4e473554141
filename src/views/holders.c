/* SPDX-License-Identifier: MIT */
/* Who keeps each container's memory alive: the process or the mount point, and what it has. */
#include "group/holders.h"

#include "group/snapshot.h"
#include "views/view.h"

#define USUAL_CONTAINERS 4
/* These lines are shared among the containers on the screen. */
#define USUAL_LINES 12
/* So many processes of one name share a line, unless one has this many times their median. */
#define FEWEST_ALIKE 3
#define ODD_FACTOR 2
/* A line with no count is a share of things that others count, and is noise below this. */
#define SMALLEST_SHARE (64 << 10)
/* A line has its example if it is one part in this many of its container. */
#define TELLING_SHARE 5

static const enum key_id usual_keys[] = { BY_CONTAINER,	 BY_HOLDER_CONTAINER, BY_HOLDER,
					  BY_HOLDER_PID, BY_OBJECT,	      N_KEYS };

static void add_rows(const struct report *report)
{
	const GPtrArray *fields = report_metrics(report, METRICS(METRIC_HELD, METRIC_HELD_BYTES));
	const GPtrArray *list = report->query->keys;
	struct table *table = snapshot_table(report, "rows", NULL,
					     snapshot_group(report, PART_HOLDERS, list, NULL),
					     fields, USUAL_LINES);

	*table_column(table, list->len) = (struct column){ "count", NULL, UNIT_COUNT };
	ADD_COLUMNS(table, { "holder_inner_pid", NULL, UNIT_ID, TO_MACHINES },
		    { "example", NULL, UNIT_TEXT, .is_wordy = true });
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
		const struct group *group = row->source;
		uint64_t pid = query_uses(report->query, BY_HOLDER_PID) ?
				       row_id(group->largest, "inner_pid") :
				       0;

		ADD_CELLS(row, pid ? NUMBER_CELL(pid) : NULL_CELL,
			  text_cell(holders_example(group)));
	}
}

/* One process, or several of one name that are alike. */
struct line {
	const struct group *first;
	unsigned int processes;
	uint64_t bytes, count;
};

static void add_lines_of(GArray *lines, const GPtrArray *processes)
{
	const struct group *median = processes->pdata[processes->len / 2];
	struct line *shared = NULL;

	for (unsigned int i = 0; i < processes->len; i++) {
		const struct group *process = processes->pdata[i];
		const struct counters *counters = &process->sums.counters;
		bool is_odd =
			counters->held_bytes > ODD_FACTOR * median->sums.counters.held_bytes ||
			counters->held > ODD_FACTOR * median->sums.counters.held;
		struct line *line = shared;

		if (!line) {
			g_array_append_vals(lines, &(struct line){ process }, 1);
			line = &g_array_index(lines, struct line, lines->len - 1);
			shared = !is_odd && processes->len - i >= FEWEST_ALIKE ? line : NULL;
		}
		line->processes++;
		line->bytes += counters->held_bytes;
		line->count += counters->held;
	}
}

static int largest_first(const void *left, const void *right)
{
	const struct line *a = left;
	const struct line *b = right;
	int by_bytes = COMPARE(b->bytes, a->bytes);

	return by_bytes ? by_bytes : COMPARE(b->count, a->count);
}

/* The sums of many like workers must not push the largest single one off the screen. */
static void keep_odd_one_in_sight(GArray *lines, unsigned int shown)
{
	for (unsigned int i = 0; i < lines->len; i++) {
		const struct line line = g_array_index(lines, struct line, i);

		if (line.processes > 1)
			continue;
		if (i >= shown)
			g_array_insert_val(g_array_remove_index(lines, i), shown - 1, line);
		return;
	}
}

static void add_line(const struct report *report, struct table *table,
		     const struct group *container, const struct line *line)
{
	struct table_row *row = table_add_row(table);
	bool has_bytes = line->first->sums.known & KNOWN_HELD_BYTES;

	row->source = container;
	ADD_CELLS(row, container->values[0], has_bytes ? NUMBER_CELL(line->bytes) : NULL_CELL,
		  line->count ? NUMBER_CELL(line->count) : NULL_CELL,
		  text_cell(row_text(line->first->first, "object")),
		  text_cell(holders_name(report, line->first, line->processes)));
	if (line->bytes >= container->sums.counters.held_bytes / TELLING_SHARE)
		row->remark = holders_example(line->first);
}

/* Shows the first @most lines of @container, and what is unexplained whatever its size. */
static void add_container(const struct report *report, struct table *table,
			  const struct group *container, unsigned int most)
{
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct line));
	g_autoptr(GArray) rest = g_array_new(FALSE, FALSE, sizeof(struct line));
	const GPtrArray *all = holders_alike(report, container);

	for (unsigned int i = 0; i < all->len; i++) {
		const struct group *alike = all->pdata[i];

		if (holders_is_unexplained(alike))
			add_lines_of(rest, holders_processes(report, alike));
		else if (alike->sums.counters.held ||
			 alike->sums.counters.held_bytes >= SMALLEST_SHARE)
			add_lines_of(lines, holders_processes(report, alike));
		else
			table->omitted++;
	}
	g_array_sort(lines, largest_first);
	if (most)
		keep_odd_one_in_sight(lines, most);
	table->omitted += lines->len - MIN(lines->len, most) + (most ? 0 : rest->len);
	for (unsigned int i = 0; i < MIN(lines->len, most); i++)
		add_line(report, table, container, &g_array_index(lines, struct line, i));
	if (most && rest->len)
		add_line(report, table, container, &g_array_index(rest, struct line, 0));
}

static int most_held_first(const void *left, const void *right)
{
	return COMPARE((*(const struct group *const *)right)->sums.counters.held_bytes,
		       (*(const struct group *const *)left)->sums.counters.held_bytes);
}

static void add_lines(const struct report *report)
{
	const GPtrArray *list = report_keys(report, 0, KEYS(BY_CONTAINER));
	const Grouping *containers = snapshot_group(report, PART_HOLDERS, list, NULL);
	struct table *table = report_table(report, "rows", NULL, list,
					   report_metrics(report, METRICS(METRIC_HELD_BYTES)));
	unsigned int shown = MIN(containers->groups->len, report_limit(report, USUAL_CONTAINERS));

	ADD_COLUMNS(table, { "count", NULL, UNIT_COUNT }, { "object", NULL, UNIT_TEXT },
		    { "holder", NULL, UNIT_TEXT, .is_wordy = true });
	/* Without the scan a container's sum is null, although its rows still add up. */
	g_ptr_array_sort(containers->groups, most_held_first);

	for (unsigned int i = 0; i < containers->groups->len; i++)
		add_container(report, table, containers->groups->pdata[i],
			      i < shown ? report_limit(report, USUAL_LINES / shown - 1) : 0);
	report_mark_exited(report, table);
	if (table->omitted)
		document_hint(report->document, "%sFor every row, add --flat --limit=0.",
			      report->query->filters->len ? "" :
							    "For one container, add -G NAME. ");
}

static bool has_usual_keys(const struct report *report)
{
	const GPtrArray *usual = report_keys(report, 0, usual_keys);
	const GPtrArray *given = report->query->keys;

	return given->len == usual->len &&
	       memcmp(given->pdata, usual->pdata, usual->len * sizeof(void *)) == 0;
}

static void draw(struct report *report)
{
	if (report->options->audience == FOR_PEOPLE && !report->options->flat &&
	    has_usual_keys(report))
		add_lines(report);
	else
		add_rows(report);
	snapshot_require_scan(report);
}

const struct view view_holders = {
	.name = "holders",
	.needs = NEEDS_SNAPSHOT,
	.default_keys = usual_keys,
	.shows_holders = true,
	.has_own_columns = true,
	.draw = draw,
};
