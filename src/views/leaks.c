/* SPDX-License-Identifier: MIT */
/* What is old and still held, with steady growth ahead of what has levelled off. */
#include "base/units.h"
#include "views/report.h"

#define PERIODS 10
#define MIDDLE 5
#define PERIOD_TICKS (SERIES_LENGTH / PERIODS)
#define LONGEST_DEFAULT_AGE (5 * SECOND)
#define USUAL_ROWS 10
/* A handful of objects can rise a few times in a row by chance. */
#define FEWEST_OBJECTS 32
/* A row that is below this, and below one part in this many of all live bytes, does not lead. */
#define NOISE_BYTES 65536
#define NOISE_SHARE 200

/* What this view adds up for each group. */
struct holding {
	uint64_t aged; /* the live objects that are at least min_age old */
	uint64_t aged_bytes;
	double tick_seconds;
	bool negligible; /* beside the other groups */
};

static struct holding *holding_of(const struct sums *sums)
{
	return sums->own;
}

static void add_if_aged(void *own, const struct live_object *object, const void *min_age)
{
	struct holding *holding = own;

	if (object->age >= *(const uint64_t *)min_age) {
		holding->aged++;
		holding->aged_bytes += object->bytes;
	}
}

static const struct own_sums holdings = { sizeof(struct holding), .add_object = add_if_aged };

static double live_at(const struct sums *sums, unsigned int period)
{
	uint64_t bytes = sums->series && period ? sums->series[period * PERIOD_TICKS - 1] : 0;

	return (double)bytes;
}

/* Over the second half, by which time a cache has had its chance to fill. */
static double growth(const struct sums *sums)
{
	return (live_at(sums, PERIODS) - live_at(sums, MIDDLE)) /
	       (holding_of(sums)->tick_seconds * SERIES_LENGTH / 2);
}

static unsigned int rises_since(const struct sums *sums, unsigned int period)
{
	unsigned int rises = 0;

	for (; period < PERIODS; period++)
		rises += live_at(sums, period + 1) > live_at(sums, period);
	return rises;
}

static bool gained_late(const struct sums *sums)
{
	return live_at(sums, PERIODS) - live_at(sums, MIDDLE) > live_at(sums, PERIODS) / 5;
}

/* Steadily since the middle, or for most of the recording and well past the middle. */
static bool is_growing(const struct sums *sums)
{
	unsigned int late = rises_since(sums, MIDDLE);

	return gained_late(sums) && holding_of(sums)->aged >= FEWEST_OBJECTS &&
	       (late >= 4 || (late >= 2 && rises_since(sums, 0) >= 6));
}

static bool leads(const struct sums *sums)
{
	return is_growing(sums) && !holding_of(sums)->negligible;
}

static struct cell aged_value(const struct sums *sums)
{
	return NUMBER_CELL(holding_of(sums)->aged);
}

static struct cell aged_bytes_value(const struct sums *sums)
{
	return NUMBER_CELL(holding_of(sums)->aged_bytes);
}

static struct cell growth_value(const struct sums *sums)
{
	return REAL_CELL(growth(sums));
}

static struct cell steady_growth_value(const struct sums *sums)
{
	return REAL_CELL(leads(sums) ? growth(sums) : 0);
}

static struct cell trend_value(const struct sums *sums)
{
	if (is_growing(sums))
		return text_cell("growing");
	return text_cell(gained_late(sums) ? "stepped" : "level");
}

static struct cell survival_value(const struct sums *sums)
{
	const struct counters *counters = &sums->counters;

	return counters->allocs ?
		       REAL_CELL(100.0 * (double)counters->live / (double)counters->allocs) :
		       NULL_CELL;
}

enum {
	AGED_BYTES,
	TREND,
	GROWTH,
	SURVIVAL,
	AGED,
	N_SHOWN,
	STEADY_GROWTH = N_SHOWN
};

static const struct metric leak_metrics[] = {
	[AGED_BYTES] = { "aged_bytes", .heading = "HELD", .unit = UNIT_BYTES,
			 .value = aged_bytes_value },
	[TREND] = { "trend", .unit = UNIT_TEXT, .value = trend_value },
	[GROWTH] = { "growth", .unit = UNIT_BYTE_RATE, .value = growth_value },
	[SURVIVAL] = { "survival", .heading = "SURVIVED", .unit = UNIT_PERCENT,
		       .value = survival_value },
	[AGED] = { "aged", .heading = "OBJECTS", .unit = UNIT_COUNT, .value = aged_value },
	[STEADY_GROWTH] = { "steady_growth", .value = steady_growth_value },
};

/* Slow growers must not push the largest holders off the screen. Returns how many it removed. */
static unsigned int make_room_for_holders(GPtrArray *groups, unsigned int limit)
{
	unsigned int growing = 0;
	unsigned int kept;

	while (growing < groups->len &&
	       leads(&((const struct group *)groups->pdata[growing])->sums))
		growing++;
	kept = MIN(growing, limit - MIN(limit / 2, groups->len - growing));
	g_ptr_array_remove_range(groups, kept, growing - kept);
	return growing - kept;
}

static void hint_at_the_young(const struct report *report, const Grouping *rows)
{
	uint64_t live = report->total->counters.live_bytes;
	uint64_t young = live;

	for (unsigned int i = 0; i < rows->groups->len; i++)
		young -= holding_of(&((const struct group *)rows->groups->pdata[i])->sums)
				 ->aged_bytes;
	if (young && young >= live / 10)
		document_hint(
			report->document,
			"%.0f%% of the live bytes are younger, and left out: try --min-age=0.",
			100 * (double)young / (double)live);
}

static void add_table(const struct report *report, const char *name, const char *title,
		      const Grouping *rows, bool in_doubt)
{
	bool for_people = report->options->audience == FOR_PEOPLE;
	GPtrArray *fields = for_people && !report->query->fields->len ?
				    report_metrics(report, NULL) :
				    report_fields(report, NULL);
	unsigned int limit = report_limit(report, in_doubt ? USUAL_ROWS / 2 : USUAL_ROWS);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	struct table *table;

	for (size_t i = 0; i < N_SHOWN; i++)
		g_ptr_array_add(fields, (void *)&leak_metrics[i]);
	for (unsigned int i = 0; i < rows->groups->len; i++) {
		struct group *group = rows->groups->pdata[i];

		if (holding_of(&group->sums)->aged && sums_in_doubt(&group->sums) == in_doubt)
			g_ptr_array_add(chosen, group);
	}
	table = report_table(report, name, title, rows->keys, fields);
	table->continues_main = in_doubt;
	if (limit && !report->options->limit && !report->query->ranking->len)
		table->omitted = make_room_for_holders(chosen, limit);
	report_add_rows(table, chosen, fields, limit);
}

static uint64_t shortest_duration(const struct report *report)
{
	uint64_t shortest = UINT64_MAX;

	for (unsigned int i = 0; i < report->sets->len; i++)
		shortest = MIN(shortest, row_set_duration(report_set(report, i)));
	return shortest;
}

static void draw(struct report *report)
{
	const struct view_options *options = report->options;
	uint64_t shortest = shortest_duration(report);
	uint64_t min_age = options->has_min_age ? options->min_age :
						  MIN(shortest / PERIODS, LONGEST_DEFAULT_AGE);
	GPtrArray *ranking = report_ranking(report, &leak_metrics[STEADY_GROWTH]);
	uint64_t noise = MIN(NOISE_BYTES, report->total->counters.live_bytes / NOISE_SHARE);
	Grouping *rows;

	report->request.own = &holdings;
	report->request.data = &min_age;
	rows = report_group(
		report,
		report_keys(report, G_MAXUINT, report_has_stacks(report) ? KEYS(BY_STACK) : NULL),
		report_metrics(report, NULL));
	for (unsigned int i = 0; i < rows->groups->len; i++) {
		struct holding *holding =
			holding_of(&((struct group *)rows->groups->pdata[i])->sums);

		holding->tick_seconds = (double)report->query->tick / SECOND;
		holding->negligible = holding->aged_bytes < noise;
	}
	g_ptr_array_insert(ranking, 1, (void *)&leak_metrics[AGED_BYTES]);
	grouping_sort(rows, ranking);
	document_summarize(report->document, "min_age", UNIT_SECONDS,
			   REAL_CELL((double)min_age / SECOND));
	add_table(report, "rows",
		  document_text(report->document, "Still held, and at least %.2f s old",
				(double)min_age / SECOND),
		  rows, false);
	add_table(report, "unverifiable",
		  "Perhaps not held at all: these sites' frees cannot be seen", rows, true);
	hint_at_the_young(report, rows);
	if (report->sets->len > 1 && shortest < report->query->tick * PERIOD_TICKS * (PERIODS - 1))
		document_warn(
			report->document,
			"the captures differ in length, so growth in the shorter ones looks as if it had stopped\n"
			"Report on them one by one, or give --time.");
	if (!report->has_frees)
		document_warn(report->document,
			      "the domain %s has no frees to pair, so nothing can be called held",
			      report->query->domain);
	else if (!report_has_stacks(report))
		document_hint(report->document, "For the call paths, record with -g.");
}

const struct view view_leaks = {
	.name = "leaks",
	.needs = NEEDS_EVENTS,
	.default_keys = KEYS(BY_CONTAINER, BY_CALLSITE),
	.details = KEYS(BY_STACK),
	.takes_min_age = true,
	.series = true,
	.draw = draw,
};
