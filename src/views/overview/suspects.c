/* SPDX-License-Identifier: MIT */
/*
 * A row's weight is its growth, with three corrections. A steady leak counts with what it will have
 * become, and a churner then without what it is about to free. An OOM kill counts with what the
 * kernel held at that moment. And growth that cannot be put down to one container counts less.
 */
#include "views/overview/suspects.h"

#include "base/units.h"
#include "group/kills.h"
#include "group/trend.h"

#define HORIZON_SECONDS 1800
/* In a shorter time, any program's start looks steady. */
#define SHORTEST_STEADY (4 * SECOND)
/* The host's own figures wander by this much, or by one part in this many of its memory. */
#define SHARED_NOISE_BYTES (4 << 20)
#define SHARED_NOISE_SHARE 1000
#define SHARED_DISCOUNT 4
/* Every container pays for a few buffers that another has allocated. */
#define FEWEST_OTHERS_BYTES 4096
#define MOST_STUDIED_KILLS 64

static void add_to_suspect(void *own, const struct row *row, const void *data)
{
	((struct suspect *)own)->exited_bytes += row->exited ? row->counters.held_bytes : 0;
	((struct suspect *)own)->pays_for_others |=
		row->attribution.other_payer && row->counters.live_bytes >= FEWEST_OTHERS_BYTES;
}

static const struct own_sums suspect_sums = { sizeof(struct suspect), add_to_suspect };

static struct cell weight_value(const struct sums *sums)
{
	return REAL_CELL(((const struct suspect *)sums->own)->weight);
}

static const struct metric metric_weight = { "weight", .needs = KNOWN_FREES,
					     .value = weight_value };

/* Groups by the query's keys and @more. A @domain of NULL leaves out the trace, and @notes of 0 the
 * snapshot. */
static const GPtrArray *group_finer(struct report *report, const char *domain, enum note_type notes,
				    const enum key_id *more, const struct metric *weight)
{
	const struct grouping_request usual = report->request;
	GPtrArray *ranking = report_ranking(report, weight);
	const Grouping *finer;

	if (!domain)
		g_ptr_array_insert(ranking, 0, (void *)weight);
	report->request.domain = domain;
	report->request.notes = notes;
	report->request.pinned = false;
	finer = report_group(report, report_keys(report, G_MAXUINT, more), ranking);
	report->request = usual;
	return finer->groups;
}

static struct suspect *parent_of(const struct suspects *suspects, const struct group *finer)
{
	const struct group *row = grouping_find(suspects->rows, finer->values);

	return row ? suspect_of(row) : NULL;
}

static bool is_steady(const struct sums *site)
{
	return site->counters.growth > 0 &&
	       site->counters.passing_bytes < site->counters.live_bytes / 2 && trend_rises(site) &&
	       !trend_falls(site);
}

static void study_sites(struct report *report, const struct suspects *suspects)
{
	const GPtrArray *sites =
		group_finer(report, suspects->domain, 0, KEYS(BY_KIND, BY_CACHE, BY_FUNCTION),
			    suspects->tells_growth ? &metric_growth : &metric_certain_bytes);
	uint64_t tick = report->query->tick;

	for (unsigned int i = 0; i < sites->len; i++) {
		const struct group *site = sites->pdata[i];
		struct suspect *suspect = parent_of(suspects, site);

		if (suspect && !suspect->site)
			suspect->site = site;
		if (suspect && tick * SERIES_LENGTH >= SHORTEST_STEADY && is_steady(&site->sums)) {
			suspect->steady_rate += trend_rate(&site->sums, (double)tick / SECOND);
			suspect->steady_objects += site->sums.counters.live;
		}
	}
}

static void study_domains_sites(struct report *report, const struct suspects *suspects)
{
	const GPtrArray *sites = group_finer(report, report->query->domain, 0,
					     KEYS(BY_CACHE, BY_FUNCTION), &metric_certain_bytes);

	for (unsigned int i = sites->len; i--;)
		if (parent_of(suspects, sites->pdata[i]))
			parent_of(suspects, sites->pdata[i])->domains_site = sites->pdata[i];
}

const char *suspects_text(const struct report *report, const struct group *group, enum key_id id)
{
	return query_value(report->query, &keys[id], group->set, &group->first->attribution).text;
}

static bool is_sock(const struct group *kind)
{
	return g_strcmp0(kind->values[kind->n_values - 1].text, kind_names[KIND_SOCK]) == 0;
}

/* Packets count for the socket that they wait in, so only the row knows what they explain. */
double suspects_gap(const struct group *row, const struct group *kind)
{
	double of_row = (double)row->sums.counters.growth - (double)row->sums.counters.explained;
	double of_kind = (double)kind->sums.counters.held_change -
			 (is_sock(kind) ? 0 : (double)kind->sums.counters.explained);

	return MIN(of_row, of_kind);
}

static double gain_of(const struct group *kind)
{
	return (double)MAX(kind->sums.counters.held_change, kind->sums.counters.explained);
}

static void study_kinds(struct report *report, const struct suspects *suspects)
{
	const GPtrArray *kinds =
		group_finer(report, suspects->domain, NOTE_HOLDING, KEYS(BY_KIND), NULL);

	for (unsigned int i = 0; i < kinds->len; i++) {
		const struct group *kind = kinds->pdata[i];
		const struct group *row = grouping_find(suspects->rows, kind->values);
		struct suspect *suspect = row ? suspect_of(row) : NULL;

		if (!suspect)
			continue;
		if (!suspect->kind || gain_of(kind) > gain_of(suspect->kind))
			suspect->kind = kind;
		if (!suspect->gap || suspects_gap(row, kind) > suspects_gap(row, suspect->gap))
			suspect->gap = kind;
	}
}

static void study_holdings(struct report *report, const struct suspects *suspects)
{
	const GPtrArray *holdings = group_finer(report, NULL, NOTE_HOLDING, KEYS(BY_KIND, BY_CACHE),
						&metrics[METRIC_HELD_CHANGE]);

	for (unsigned int i = 0; i < holdings->len; i++) {
		const struct group *holding = holdings->pdata[i];
		struct suspect *suspect = parent_of(suspects, holding);
		uint64_t held = holding->sums.counters.held_bytes;

		if (!suspect || !held)
			continue;
		if (!suspect->grown && (holding->sums.known & KNOWN_CHANGE) &&
		    g_strcmp0(suspects_text(report, holding, BY_KIND),
			      suspects_text(report, suspect->kind, BY_KIND)) == 0)
			suspect->grown = holding;
		if (!suspect->held || held > suspect->held->sums.counters.held_bytes)
			suspect->held = holding;
	}
}

/* The victim is the one with the most user memory, which need not be the one that filled a pod. */
static void mark_rows_under_limit(const Grouping *rows, const char *limited)
{
	for (unsigned int i = 0; *limited && i < rows->groups->len; i++) {
		const struct group *row = rows->groups->pdata[i];
		const struct cgroup *cgroup = row->first->attribution.cgroup;

		suspect_of(row)->shares_a_kill |=
			cgroup && cgroup->path && cgroup_path_within(cgroup->path, limited);
	}
}

static void study_kills(const struct report *report, const struct suspects *suspects)
{
	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		for (unsigned int j = 0; j < set->oom_kills->len; j++) {
			const struct attribution *kill =
				&g_array_index(set->oom_kills, struct attribution, j);
			const struct group *row =
				grouping_find_attribution(suspects->rows, set, kill);

			if (row && !suspect_of(row)->kill) {
				suspect_of(row)->kill = kill->note;
				suspect_of(row)->hit_own_limit = kills_hit_own_limit(kill);
			}
			if (j < MOST_STUDIED_KILLS)
				mark_rows_under_limit(suspects->rows, kill->note->oom_kill.limited);
		}
	}
}

/* Something always grows a little in the root and in interrupts, on behalf of everybody. */
bool suspects_is_leak(const struct group *row)
{
	const struct cgroup *cgroup = row->first->attribution.cgroup;

	return suspect_of(row)->steady_rate > 0 && cgroup &&
	       cgroup->container.kind != CONTAINER_ROOT;
}

/* The gauge has the query's own domain, and the series every domain that the row adds up. */
static double highest_point(const struct sums *sums)
{
	double highest = cell_real(metric_value(&metrics[METRIC_PEAK_BYTES], sums));

	for (unsigned int i = 0; sums->series && i < sums->series_length; i++)
		highest = MAX(highest, (double)sums->series[i]);
	return highest;
}

static double weigh(const struct report *report, const struct group *row, bool any_leak)
{
	const struct counters *counters = &row->sums.counters;
	const struct suspect *suspect = suspect_of(row);
	double noise =
		MAX(SHARED_NOISE_BYTES,
		    cell_real(document_figure(report->document, "mem_total")) / SHARED_NOISE_SHARE);
	double shared = (double)counters->shared_growth;
	double weight =
		(double)counters->growth - shared + MAX(shared - noise, 0) / SHARED_DISCOUNT;

	if (!report->query->wants_growth)
		weight = cell_real(metric_value(&metric_certain_bytes, &row->sums));
	if (any_leak || report->is_sampled)
		weight -= (double)counters->passing_bytes;
	if (suspects_is_leak(row))
		weight += suspect->steady_rate * HORIZON_SECONDS;
	if (suspect->hit_own_limit && g_strcmp0(report->options->at, "oom") == 0)
		return G_MAXDOUBLE;
	if (suspect->hit_own_limit && suspect->kill->oom_kill.kernel_bytes)
		return MAX(weight, (double)suspect->kill->oom_kill.kernel_bytes);
	if (suspect->kill || suspect->shares_a_kill)
		return MAX(weight, highest_point(&row->sums));
	return weight;
}

static void rank(const struct report *report, Grouping *rows)
{
	bool any_leak = false;

	for (unsigned int i = 0; i < rows->groups->len; i++) {
		struct suspect *suspect = suspect_of(rows->groups->pdata[i]);

		if (suspect->steady_objects < TREND_FEWEST_OBJECTS)
			suspect->steady_rate = 0;
		any_leak |= suspects_is_leak(rows->groups->pdata[i]);
	}
	for (unsigned int i = 0; i < rows->groups->len; i++)
		suspect_of(rows->groups->pdata[i])->weight =
			weigh(report, rows->groups->pdata[i], any_leak);
	grouping_sort(rows, report_ranking(report, &metric_weight));
}

/* Programs that were written for release 1 get the slab's figures of its captures, as they did. */
static bool covers_all_kinds(const struct report *report)
{
	bool any_snapshots = false;

	for (unsigned int i = 0; i < report->sets->len; i++)
		any_snapshots |= catalog_tells_change(report_set(report, i)->catalog);
	return report->query->wants_growth &&
	       (any_snapshots || report->options->audience == FOR_PEOPLE);
}

struct suspects suspects_find(struct report *report)
{
	const struct grouping_request usual = report->request;
	bool all_kinds = covers_all_kinds(report);
	struct suspects suspects = { .domain = all_kinds ? ALL_DOMAIN : report->query->domain };

	for (unsigned int i = 0; i < report->sets->len; i++)
		suspects.tells_growth |= report_set(report, i)->tells_growth;
	report->request.own = &suspect_sums;
	report->request.growth_of_all = all_kinds;
	if (report->options->audience == FOR_PEOPLE && !report->query->fields->len)
		report->request.domain = suspects.domain;
	suspects.rows = report_group(report, report->query->keys, report_metrics(report, NULL));
	report->request = usual;
	study_sites(report, &suspects);
	if (report->options->audience != FOR_PEOPLE)
		study_domains_sites(report, &suspects);
	if (suspects.tells_growth) {
		study_kinds(report, &suspects);
		study_holdings(report, &suspects);
	}
	study_kills(report, &suspects);
	rank(report, suspects.rows);
	return suspects;
}
