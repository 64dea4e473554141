/* SPDX-License-Identifier: MIT */
/* What is old and still held, with steady growth ahead of what has levelled off. */
#include "views/leaks.h"

#include "base/units.h"
#include "group/holders.h"
#include "group/snapshot.h"
#include "group/trend.h"
#include "views/findings.h"
#include "views/history.h"
#include "views/view.h"

#define LONGEST_DEFAULT_AGE (5 * SECOND)
#define USUAL_ROWS 10
#define HOLDERS_OF_A_PAYER 3
#define ROWS_WITH_HOLDERS 3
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
		holding->aged += object->count;
		holding->aged_bytes += object->bytes;
	}
}

static const struct own_sums holdings = { sizeof(struct holding), .add_object = add_if_aged };

static double growth(const struct sums *sums)
{
	return trend_rate(sums, holding_of(sums)->tick_seconds);
}

static bool is_growing(const struct sums *sums)
{
	return trend_rises(sums) && holding_of(sums)->aged >= TREND_FEWEST_OBJECTS;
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
	return text_cell(trend_gained_late(sums) ? "stepped" : "level");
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
	[AGED_BYTES] = { "aged_bytes", .heading = "AGED", .unit = UNIT_BYTES,
			 .value = aged_bytes_value },
	[TREND] = { "trend", .unit = UNIT_TEXT, .value = trend_value },
	[GROWTH] = { "growth", .heading = "RATE", .unit = UNIT_BYTE_RATE, .value = growth_value },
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

static GPtrArray *choose_fields(const struct report *report)
{
	GPtrArray *fields = report->options->audience == FOR_PEOPLE && !report->query->fields->len ?
				    report_metrics(report, NULL) :
				    report_fields(report, NULL);

	for (size_t i = 0; i < N_SHOWN; i++)
		g_ptr_array_add(fields, (void *)&leak_metrics[i]);
	if (report->is_sampled &&
	    !g_ptr_array_find(fields, &metrics[METRIC_LIVE_BYTES_ERROR], NULL))
		g_ptr_array_insert(fields, (int)(fields->len - N_SHOWN + 1),
				   (void *)&metrics[METRIC_LIVE_BYTES_ERROR]);
	return fields;
}

/* A process may have passed on what it allocated, so these keys do not say who holds it. */
static void name_allocators(const struct table *table)
{
	static const char *const headings[][2] = { { "pid", "ALLOCATED BY PID" },
						   { "tid", "ALLOCATED BY TID" },
						   { "comm", "ALLOCATED BY" } };

	for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
		if (table_find_column(table, headings[i][0]) >= 0)
			table_column(table, table_find_column(table, headings[i][0]))->heading =
				headings[i][1];
}

static struct table *add_table(const struct report *report, const char *name, const char *title,
			       const Grouping *rows, bool in_doubt)
{
	GPtrArray *fields = choose_fields(report);
	unsigned int limit = report_limit(report, in_doubt ? USUAL_ROWS / 2 : USUAL_ROWS);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	struct table *table;

	for (unsigned int i = 0; i < rows->groups->len; i++) {
		struct group *group = rows->groups->pdata[i];

		if (holding_of(&group->sums)->aged && sums_in_doubt(&group->sums) == in_doubt)
			g_ptr_array_add(chosen, group);
	}
	table = report_table(report, name, title, rows->keys, fields);
	table->continues_main = in_doubt;
	name_allocators(table);
	if (limit && !report->options->limit && !report->query->ranking->len)
		table->omitted = make_room_for_holders(chosen, limit);
	report_add_rows(table, chosen, fields, limit);
	return table;
}

/* A row with too few objects to be called growing can still rise together with others. */
static const char *trend_of(const struct group *group)
{
	if (!holding_of(&group->sums)->aged)
		return NULL;
	return trend_rises(&group->sums) ? "rises" : trend_value(&group->sums).text;
}

static void add_holding(void *sum, const void *more)
{
	struct holding *holding = sum;

	holding->aged += ((const struct holding *)more)->aged;
	holding->aged_bytes += ((const struct holding *)more)->aged_bytes;
}

static void rank(const struct report *report, Grouping *rows, const GPtrArray *ranking)
{
	uint64_t noise = MIN(NOISE_BYTES, report->total->counters.live_bytes / NOISE_SHARE);

	for (unsigned int i = 0; i < rows->groups->len; i++) {
		struct holding *holding =
			holding_of(&((struct group *)rows->groups->pdata[i])->sums);

		holding->tick_seconds = (double)report->plan->tick / SECOND;
		holding->negligible = holding->aged_bytes < noise;
	}
	grouping_sort(rows, ranking);
}

/* People get the findings in place of the rows, and programs beside them. */
static void add_tables(struct report *report, const Grouping *rows, const GPtrArray *ranking,
		       const char *title)
{
	static const struct finding_rules rules = { trend_of, sizeof(struct holding), add_holding };
	enum audience audience = report->options->audience;
	Grouping *findings = report_has_stacks(report) ? findings_new(report, rows, &rules) : NULL;
	bool in_place = findings && audience == FOR_PEOPLE && !report->options->flat;
	const Grouping *shown = in_place ? findings : rows;
	struct table *tables[2];

	if (findings)
		rank(report, findings, ranking);
	tables[0] = add_table(report, "rows", title, shown, false);
	tables[1] = add_table(report, "unverifiable",
			      "Perhaps not held at all: these sites' frees cannot be seen", shown,
			      true);
	for (size_t i = 0; in_place && i < G_N_ELEMENTS(tables); i++)
		findings_label_for_people(report, tables[i]);
	if (findings && audience == FOR_PROGRAMS)
		findings_label_for_programs(report,
					    add_table(report, "findings", NULL, findings, false));
}

static const struct cgroup *payer_of(const struct group *group)
{
	const struct attribution *attribution = &group->first->attribution;

	return attribution->other_payer ? attribution->other_payer : attribution->cgroup;
}

/* A leak may still be small beside what another process holds, so a few holders are named. */
static void add_holders_of(const struct report *report, struct table *table,
			   const struct group *payer)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
	const GPtrArray *all = holders_alike(report, payer);

	for (unsigned int i = 0; i < all->len && g_hash_table_size(names) < HOLDERS_OF_A_PAYER;
	     i++) {
		const struct group *alike = all->pdata[i];
		struct table_row *row;

		if (!holders_are_named(alike) ||
		    !g_hash_table_add(names, (void *)row_text(alike->first, "holder")))
			continue;
		row = report_add_row(table, alike, NULL);
		ADD_CELLS(row, metric_value(&metrics[METRIC_HELD_BYTES], &alike->sums),
			  text_cell(holders_sentence(report, alike)),
			  text_cell(report_text(report, alike, BY_HOLDER)),
			  holders_pid(report, alike), text_cell(row_text(alike->first, "object")));
		row->remark = holders_example(alike);
	}
}

/* For the containers that pay for the first rows. */
static void add_holders(const struct report *report, const struct table *leaks)
{
	const Grouping *payers = snapshot_group(report, PART_HOLDERS,
						report_keys(report, 0, KEYS(BY_CONTAINER)), NULL);
	struct table *table =
		report_table(report, "holders", "Who held the most in those containers at the end",
			     payers->keys, NULL);
	g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);

	ADD_COLUMNS(table, { "held_bytes", "HELD", UNIT_BYTES },
		    { "description", "HOLDER", UNIT_TEXT, .is_wordy = true },
		    { "holder", NULL, UNIT_TEXT, TO_MACHINES },
		    { "holder_pid", NULL, UNIT_ID, TO_MACHINES },
		    { "object", NULL, UNIT_TEXT, TO_MACHINES });
	for (unsigned int i = 0; i < MIN(leaks->rows->len, ROWS_WITH_HOLDERS); i++) {
		const struct group *leak =
			((const struct table_row *)leaks->rows->pdata[i])->source;
		struct group *payer = grouping_find_attribution(
			payers, leak->set,
			&(struct attribution){ .cgroup = payer_of(leak), .part = PART_HOLDERS });

		if (payer && payer_of(leak) && g_hash_table_add(done, payer))
			add_holders_of(report, table, payer);
	}
}

static uint64_t shortest_duration(const struct report *report)
{
	uint64_t shortest = UINT64_MAX;

	for (unsigned int i = 0; i < report->sets->len; i++)
		shortest = MIN(shortest, row_set_duration(report_set(report, i)));
	return shortest;
}

static uint64_t choose_min_age(const struct report *report)
{
	return report->options->has_min_age ?
		       report->options->min_age :
		       MIN(shortest_duration(report) / TREND_PERIODS, LONGEST_DEFAULT_AGE);
}

static GPtrArray *choose_ranking(const struct report *report)
{
	GPtrArray *ranking = report_ranking(report, &leak_metrics[STEADY_GROWTH]);

	g_ptr_array_insert(ranking, 1, (void *)&leak_metrics[AGED_BYTES]);
	return ranking;
}

static Grouping *group_rows(const struct report *report, const GPtrArray *list)
{
	uint64_t min_age = choose_min_age(report);
	struct grouping_request request = report_request(report, list, NULL);
	Grouping *rows;

	request.part = NO_PART;
	request.own = &holdings;
	request.data = &min_age;
	rows = report_group_as(report, request);
	rank(report, rows, choose_ranking(report));
	return rows;
}

/* A leak that comes in steps is flat for most of the time. */
static bool has_stepped_far(const struct sums *sums)
{
	return trend_gained_late(sums) && holding_of(sums)->aged >= TREND_FEWEST_OBJECTS &&
	       !holding_of(sums)->negligible;
}

void leaks_add_growing(const struct report *report, unsigned int limit)
{
	const Grouping *rows = group_rows(
		report, report_keys(report, 0, KEYS(BY_CONTAINER, BY_FUNCTION, BY_STACK)));
	GPtrArray *fields =
		report_add_error(report, report_metrics(report, METRICS(METRIC_LIVE_BYTES)));
	struct table *table;

	g_ptr_array_add(fields, (void *)&leak_metrics[GROWTH]);
	table = report_table(report, "leaks", NULL, rows->keys, fields);
	for (unsigned int i = 0; i < rows->groups->len && table->rows->len < limit; i++) {
		const struct group *row = rows->groups->pdata[i];

		if ((leads(&row->sums) || has_stepped_far(&row->sums)) &&
		    !sums_in_doubt(&row->sums))
			report_add_row(table, row, fields);
	}
}

static void draw(struct report *report)
{
	uint64_t shortest = shortest_duration(report);
	uint64_t min_age = choose_min_age(report);
	const GPtrArray *ranking = choose_ranking(report);
	const Grouping *rows =
		group_rows(report, report_keys(report, G_MAXUINT,
					       report_has_stacks(report) ? KEYS(BY_STACK) : NULL));

	document_summarize(report->document, "min_age", UNIT_SECONDS,
			   REAL_CELL((double)min_age / SECOND));
	add_tables(report, rows, ranking,
		   document_text(report->document, "Still allocated, and at least %.2f s old",
				 (double)min_age / SECOND));
	if (report->has_snapshot)
		add_holders(report, report->document->tables->pdata[0]);
	hint_at_the_young(report, rows);
	if (report->sets->len > 1 &&
	    shortest < report->plan->tick * SERIES_LENGTH / TREND_PERIODS * (TREND_PERIODS - 1))
		document_warn(
			report->document,
			"the captures differ in length, so growth in the shorter ones looks as if it had stopped\n"
			"Report on them one by one, or give --time.");
	if (report->has_history)
		history_lead(report, true, report_limit(report, USUAL_ROWS / 2));
	else if (report->has_events && !report->has_frees)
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
	.adds_holders = true,
	.shows_history = true,
	.draw = draw,
};
