/* SPDX-License-Identifier: MIT */
/* Compares two recordings, row by row, by the words that the keys give. */
#include <math.h>

#include "base/units.h"
#include "group/snapshot.h"
#include "group/summary.h"
#include "views/rollout.h"
#include "views/view.h"

#define USUAL_ROWS 30
#define USUAL_HOLDERS 8
/* Lengths that differ by more than this factor call for --rate. */
#define ALIKE_LENGTHS 1.2

enum {
	OLD,
	NEW,
	N_SIDES
};

struct pair {
	const struct group *named; /* either side, for the keys */
	const struct sums *sides[N_SIDES];
	const struct report *report;
};

/* What a snapshot holds did not come about in the recording's time. */
static bool is_per_second(const struct report *report, const struct metric *metric)
{
	return report->options->per_second && (metric == &metrics[METRIC_HELD_CHANGE] ||
					       metric == &metrics[METRIC_LIVE_BYTES_ERROR] ||
					       (metric->adds_up && !metric_is_of_snapshot(metric)));
}

static enum unit unit_of(const struct report *report, const struct metric *metric)
{
	if (!is_per_second(report, metric))
		return metric->unit;
	return metric->unit == UNIT_BYTES ? UNIT_BYTE_RATE : UNIT_COUNT_RATE;
}

static struct cell value_of(const struct metric *metric, const struct pair *pair, int side)
{
	struct cell value = metric_value(metric, pair->sides[side]);
	uint64_t duration = row_set_duration(report_set(pair->report, side));

	if (value.type == CELL_NULL || !is_per_second(pair->report, metric))
		return value;
	return REAL_CELL(cell_real(value) * SECOND / (double)MAX(duration, 1));
}

static struct cell change_of(const struct metric *metric, const struct pair *pair)
{
	struct cell old = value_of(metric, pair, OLD);
	struct cell new = value_of(metric, pair, NEW);

	if (old.type == CELL_NULL || new.type == CELL_NULL)
		return NULL_CELL;
	/* The errors of two samples do not cancel. This is the error of the change. */
	if (metric == &metrics[METRIC_LIVE_BYTES_ERROR]) {
		double error = hypot(cell_real(old), cell_real(new));

		return new.type == CELL_REAL ? REAL_CELL(error) :
					       NUMBER_CELL((uint64_t)MIN(ceil(error), 1e19));
	}
	return new.type == CELL_REAL ? REAL_CELL(new.real - old.real) :
				       CHANGE_CELL((int64_t)(new.number - old.number));
}

static int compare_pairs(const void *left, const void *right, void *data)
{
	const GPtrArray *ranking = data;
	int result = 0;

	for (unsigned int i = 0; !result && i < ranking->len; i++)
		result = cell_compare(
			REAL_CELL(fabs(cell_real(change_of(ranking->pdata[i], right)))),
			REAL_CELL(fabs(cell_real(change_of(ranking->pdata[i], left)))));
	return result;
}

/* A row that one side lacks is all zeroes there. */
static GArray *pair_up(const struct report *report, Grouping *const sides[N_SIDES],
		       const struct sums *nothing)
{
	GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct pair));

	for (int side = 0; side < N_SIDES; side++) {
		for (unsigned int i = 0; i < sides[side]->groups->len; i++) {
			const struct group *group = sides[side]->groups->pdata[i];
			const struct group *other = grouping_find(sides[!side], group->values);
			struct pair pair = { group, .report = report };

			pair.sides[side] = &group->sums;
			pair.sides[!side] = other ? &other->sums : nothing;
			if (side == OLD || !other)
				g_array_append_val(pairs, pair);
		}
	}
	return pairs;
}

static void add_columns(const struct report *report, struct table *table, const GPtrArray *fields)
{
	Document *document = report->document;

	for (unsigned int i = 0; i < fields->len; i++) {
		const struct metric *metric = fields->pdata[i];
		enum unit unit = unit_of(report, metric);
		bool is_change = metric != &metrics[METRIC_LIVE_BYTES_ERROR];
		struct column *change =
			table_add_column(table, metric->name,
					 document_text(document, "%s%s%s", metric->heading,
						       unit == UNIT_COUNT_RATE ? "/s" : "",
						       is_change ? " CHANGE" : ""),
					 unit);

		change->optional = i;
		change->is_change = is_change;
		table_add_column(table, document_text(document, "old_%s", metric->name), "OLD",
				 unit)
			->shown_to = i ? TO_MACHINES : TO_ALL;
		table_add_column(table, document_text(document, "new_%s", metric->name), "NEW",
				 unit)
			->shown_to = i ? TO_MACHINES : TO_ALL;
	}
}

static void add_row(struct table *table, const struct pair *pair, const GPtrArray *fields)
{
	struct table_row *row = table_add_row(table);

	for (unsigned int i = 0; i < pair->named->n_values; i++)
		table_row_add(row, pair->named->values[i]);
	for (unsigned int i = 0; i < fields->len; i++) {
		table_row_add(row, change_of(fields->pdata[i], pair));
		for (int side = 0; side < N_SIDES; side++)
			table_row_add(row, value_of(fields->pdata[i], pair, side));
	}
	row->in_doubt = sums_in_doubt(pair->sides[OLD]) || sums_in_doubt(pair->sides[NEW]);
	table_row_add(row, NUMBER_CELL(row->in_doubt));
}

static Grouping *group_side(const struct report *report, int side, struct grouping_request request)
{
	request.only = report_set(report, side);
	return report_group_as(report, request);
}

static void describe_snapshots(const struct report *report)
{
	const struct note *old = report_set(report, OLD)->catalog->recording;
	const struct note *new = report_set(report, NEW)->catalog->recording;
	double seconds = (double)new->recording.wall_seconds - (double)old->recording.wall_seconds;

	document_summarize(report->document, "old_duration", UNIT_SECONDS, NULL_CELL);
	document_summarize(report->document, "new_duration", UNIT_SECONDS, NULL_CELL);
	/* These would be the sums of both. */
	document_summarize(report->document, "mem_total", UNIT_BYTES, NULL_CELL);
	document_summarize(report->document, "kernel_bytes", UNIT_BYTES, NULL_CELL);
	document_hint(report->document, "NEW was taken %.0f s %s OLD.", fabs(seconds),
		      seconds < 0 ? "before" : "after");
}

static void describe_lengths(const struct report *report)
{
	double old = cell_real(document_figure(report->document, "old_duration"));
	double new = cell_real(document_figure(report->document, "new_duration"));
	const char *advice =
		MAX(old, new) > MIN(old, new) * ALIKE_LENGTHS ? " --rate allows for that." : "";

	document_hint(report->document, "OLD ran for %.3g s, and NEW for %.3g s.%s", old, new,
		      report->options->per_second ? " Sums are by the second." : advice);
}

/* The summary's metrics become changes too, and each side gets its own totals. */
static void summarize(struct report *report, const GPtrArray *ranking)
{
	static const char *const prefixes[N_SIDES] = { "old", "new" };
	Document *document = report->document;
	struct pair totals = { .report = report };

	for (int side = 0; side < N_SIDES; side++) {
		const struct row_set *set = report->sets->pdata[side];
		const Grouping *whole =
			group_side(report, side,
				   report_request(report, report_keys(report, 0, NULL), ranking));

		totals.sides[side] = &((const struct group *)whole->groups->pdata[0])->sums;
		document_summarize(document, document_text(document, "%s_duration", prefixes[side]),
				   UNIT_SECONDS, REAL_CELL((double)(row_set_duration(set)) / 1e9));
		for (const struct metric *metric = metrics; metric->name; metric++)
			document_summarize(
				document,
				document_text(document, "%s_%s", prefixes[side], metric->name),
				unit_of(report, metric), value_of(metric, &totals, side));
	}
	for (const struct metric *metric = metrics; metric->name; metric++)
		document_summarize(document, metric->name, unit_of(report, metric),
				   change_of(metric, &totals));
	document_summarize(document, "rate", UNIT_FLAG, NUMBER_CELL(report->options->per_second));
	if (report->has_events)
		describe_lengths(report);
	else
		describe_snapshots(report);
}

static void add_table(const struct report *report, const char *name, const char *title,
		      struct grouping_request request, const GPtrArray *fields, unsigned int usual)
{
	const struct sums nothing = { .known = (report->has_frees ? KNOWN_OF_TRACE : 0) |
					       (report->has_events ? KNOWN_ALLOCS : 0) |
					       (report->has_snapshot ? KNOWN_OF_SNAPSHOT : 0) };
	Grouping *const sides[N_SIDES] = { group_side(report, OLD, request),
					   group_side(report, NEW, request) };
	g_autoptr(GArray) pairs = pair_up(report, sides, &nothing);
	struct table *table = report_table(report, name, title, request.keys, NULL);
	unsigned int limit = report_limit(report, usual);

	g_array_sort_with_data(pairs, compare_pairs, (void *)request.ranking);
	add_columns(report, table, fields);
	for (unsigned int i = 0; i < (limit ? MIN(limit, pairs->len) : pairs->len); i++)
		add_row(table, &g_array_index(pairs, struct pair, i), fields);
	table_add_column(table, metric_hidden_frees.name, NULL, UNIT_FLAG)->shown_to = TO_MACHINES;
	table->omitted = pairs->len - table->rows->len;
}

static bool is_explained(const struct row *row, const void *data)
{
	return !g_str_equal(row_text(row, "object"), UNEXPLAINED);
}

static bool compares_holders(const struct report *report)
{
	return !report->has_events && report->plan->part != PART_HOLDERS &&
	       (report->all_snapshots & SNAPSHOT_HOLDERS);
}

static void add_holders(const struct report *report)
{
	struct grouping_request request = snapshot_request(
		report, PART_HOLDERS,
		report_keys(report, 0, KEYS(BY_CONTAINER, BY_HOLDER, BY_HOLDER_PID, BY_OBJECT)),
		NULL);

	request.accept = is_explained;
	add_table(report, "holders", "Whose objects changed the most", request, request.ranking,
		  USUAL_HOLDERS);
}

static void draw(struct report *report)
{
	GPtrArray *ranking = report_ranking(report, &metrics[METRIC_LIVE_BYTES]);
	GPtrArray *fields = report_fields(
		report, METRICS(METRIC_LIVE_BYTES, METRIC_BYTES_ALLOC, METRIC_ALLOCS));
	bool has_holders = compares_holders(report);

	g_ptr_array_remove(fields, (void *)&metric_hidden_frees);
	add_table(report, "rows", NULL, report_request(report, report->query->keys, ranking),
		  fields, has_holders ? USUAL_HOLDERS : USUAL_ROWS);
	if (has_holders)
		add_holders(report);
	summarize(report, ranking);
	rollout_suggest(report);
}

const struct view view_diff = {
	.name = "diff",
	.default_keys = KEYS(BY_CONTAINER, BY_FUNCTION),
	.snapshot_keys = KEYS(BY_CONTAINER, BY_KIND, BY_CACHE),
	.shows_holders = true,
	.draw = draw,
};
