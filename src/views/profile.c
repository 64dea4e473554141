/* SPDX-License-Identifier: MIT */
#include "views/profile.h"

#include "base/units.h"
#include "group/labels.h"
#include "model/wall_clock.h"
#include "views/view.h"

static bool has_source_lines(const struct report *report)
{
	for (unsigned int i = 0; i < report->sets->len; i++)
		if (g_hash_table_size(report_set(report, i)->catalog->source_lines))
			return true;
	return false;
}

static GPtrArray *path_keys(const struct report *report)
{
	if (report->options->wants_labels)
		return labels_append(report_keys(report, G_MAXUINT, NULL));
	return report_keys(report, G_MAXUINT, KEYS(BY_CONTAINER, BY_POD, BY_IMAGE));
}

/* A key of the query gives way to the label of its name, which comes later in the table. */
static void prefer_labels(const struct table *table, unsigned int n_keys)
{
	for (unsigned int i = 0; i < n_keys; i++) {
		unsigned int first = table_find_column(table, table_column(table, i)->name);

		table_column(table, first)->is_key = first == i;
	}
}

struct shown_rows {
	const Grouping *rows;
	unsigned int limit;
};

static bool is_within_limit(const struct row *row, const void *data)
{
	const struct shown_rows *shown = data;
	const struct group *group =
		grouping_find_attribution(shown->rows, row->set, &row->attribution);

	return group && group->rank < shown->limit;
}

/* Formats add paths up, so a limit must keep all of a row's paths or none. */
static void add_paths(struct report *report, Grouping *rows, const GPtrArray *ranking,
		      const GPtrArray *fields)
{
	GPtrArray *list = path_keys(report);
	unsigned int limit = report->options->limit ? report->options->limit : G_MAXUINT;
	const struct shown_rows shown = { rows, limit };
	struct grouping_request request;
	struct table *table;
	unsigned int frames;

	g_ptr_array_add(list, (void *)&keys[BY_STACK]);
	frames = list->len - 1;
	if (report->options->wants_lines && has_source_lines(report))
		g_ptr_array_add(list, (void *)&key_lines);
	table = report_table(report, "paths", NULL, list, fields);
	table_column(table, frames)->name = "frames";
	request = report_request(report, list, ranking);
	if (limit < rows->groups->len) {
		request.accept = is_within_limit;
		request.data = &shown;
	}
	grouping_nest(rows, report_group_as(report, request));
	for (unsigned int i = 0; i < MIN(limit, rows->groups->len); i++)
		report_add_rows(table, ((const struct group *)rows->groups->pdata[i])->children,
				fields, 0);
	prefer_labels(table, frames);
}

/* The frames end in the allocating function, or in a snapshot in the kind and the cache. */
static bool is_in_frames(const struct report *report, const struct key *key)
{
	if (!report->has_events && (key == &keys[BY_KIND] || key == &keys[BY_CACHE]))
		return true;
	return key == &keys[BY_FUNCTION] || key == &keys[BY_STACK];
}

static void describe_keys(const struct report *report)
{
	struct table *table = document_add_table(report->document, "keys", NULL);

	ADD_COLUMNS(table, { "name", NULL, UNIT_TEXT }, { "in_frames", NULL, UNIT_FLAG });
	for (unsigned int i = 0; i < report->query->keys->len; i++) {
		const struct key *key = report->query->keys->pdata[i];
		ADD_ROW(table, text_cell(key->name), NUMBER_CELL(is_in_frames(report, key)));
	}
}

void profile_add(struct report *report, const GPtrArray *ranking, const GPtrArray *fields,
		 const GPtrArray *path_fields)
{
	const GPtrArray *list = report->query->keys;
	Grouping *rows = report_group(report, list, ranking);

	report_add_rows(report_table(report, "rows", NULL, list, fields), rows->groups, fields,
			report->options->limit);
	describe_keys(report);
	add_paths(report, rows, ranking, path_fields);
}

/* That of the span's start, in the first capture. */
static struct cell unix_time(const struct report *report)
{
	const struct row_set *set = report_set(report, 0);
	g_autoptr(GDateTime) moment = wall_clock_at(set->catalog, set->start);

	if (!moment)
		return NULL_CELL;
	return NUMBER_CELL((uint64_t)g_date_time_to_unix(moment) * SECOND +
			   g_date_time_get_microsecond(moment) * MICROSECOND);
}

static void draw(struct report *report)
{
	Document *document = report->document;
	struct cell error = metric_value(&metrics[METRIC_LIVE_BYTES_ERROR], report->total);

	profile_add(report, report_ranking(report, NULL), report_fields(report, NULL),
		    report_fields(report, NULL));
	document_summarize(document, "unix_time", UNIT_NANOSECONDS, unix_time(report));
	/* These formats have no place for a summary. */
	if (report->is_sampled && error.number)
		document_warn(document, "of %s live in all, live_bytes_error is %s",
			      document_bytes(document, report->total->counters.live_bytes),
			      document_bytes(document, error.number));
}

const struct view view_profile = {
	.name = "profile",
	.default_keys = KEYS(BY_CONTAINER, BY_FUNCTION),
	.snapshot_keys = KEYS(BY_CONTAINER, BY_KIND, BY_CACHE),
	.details = KEYS(BY_CONTAINER, BY_STACK),
	.draw = draw,
};
