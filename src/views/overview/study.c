/* SPDX-License-Identifier: MIT */
#include "views/overview/study.h"

#include "base/units.h"
#include "group/evidence.h"
#include "group/holders.h"
#include "group/predecessors.h"
#include "group/snapshot.h"
#include "group/trend.h"
#include "views/dentries.h"

/* In a shorter time, any program's start looks steady. */
#define SHORTEST_STEADY (4 * SECOND)
/* Every container pays for a few buffers that another has allocated. */
#define FEWEST_OTHERS_BYTES 4096
/* A holder describes a row if it has one part in this many of it. */
#define TELLING_SHARE 4
/* The walk finds about one part in this many of a network namespace. */
#define NAMESPACE_FACTOR 20

static void add_to_study(void *own, const struct row *row, const void *overview)
{
	struct study *study = own;

	study->pending = overview;
	study->exited_bytes += row->exited ? row->counters.held_bytes : 0;
	study->pays_for_others |=
		row->attribution.other_payer && row->counters.live_bytes >= FEWEST_OTHERS_BYTES;
}

static const struct own_sums studies = { sizeof(struct study), add_to_study };

static void study_sites(const struct overview *overview, struct study *study,
			const struct group *row)
{
	const struct report *report = overview->report;
	const GPtrArray *sites =
		report_split(report, row, KEYS(BY_KIND, BY_CACHE, BY_FUNCTION), overview->by_live);
	uint64_t tick = report->plan->tick;
	uint64_t objects = 0;

	study->site = groups_first(sites);
	for (unsigned int i = 0; tick * SERIES_LENGTH >= SHORTEST_STEADY && i < sites->len; i++) {
		const struct group *site = sites->pdata[i];

		if (site->sums.counters.growth <= 0 || !trend_rises(&site->sums) ||
		    trend_falls(&site->sums))
			continue;
		study->steady_site = study->steady_site ? study->steady_site : site;
		study->steady_rate += trend_rate(&site->sums, (double)tick / SECOND);
		objects += site->sums.counters.live;
	}
	if (objects < TREND_FEWEST_OBJECTS)
		study->steady_rate = 0;
}

bool study_grows_steadily(const struct group *row)
{
	const struct cgroup *cgroup = row->first->attribution.cgroup;

	return row->sums.counters.live && study_of(row)->steady_rate > 0 &&
	       (!row->rank || (cgroup && cgroup->container.kind != CONTAINER_ROOT));
}

/* Of a group whose last key is the kind. */
static enum kind kind_of(const struct group *kind)
{
	return kind_from_name(kind->values[kind->n_values - 1].text);
}

/* Packets count for the socket that they wait in, so only the row knows what they explain. */
double study_gap(const struct group *row, const struct group *kind)
{
	double of_row = (double)row->sums.counters.growth - (double)row->sums.counters.explained;
	double of_kind = (double)kind->sums.counters.held_change -
			 (kind_of(kind) == KIND_SOCK ? 0 : (double)kind->sums.counters.explained);

	return MIN(of_row, of_kind);
}

static int64_t gain_of(const struct group *kind)
{
	return MAX(kind->sums.counters.held_change, kind->sums.counters.explained);
}

static void study_kinds(const struct report *report, struct study *study, const struct group *row)
{
	struct grouping_request request = report_request(
		report, report_finer_keys(report, row->grouping->keys, KEYS(BY_KIND)),
		report_ranking(report, NULL));
	const GPtrArray *kinds, *caches;

	request.within = row;
	kinds = report_group_as(report, request)->groups;
	for (unsigned int i = 0; i < kinds->len; i++) {
		const struct group *kind = kinds->pdata[i];

		if (!study->kind || gain_of(kind) > gain_of(study->kind))
			study->kind = kind;
		if (!study->gap || study_gap(row, kind) > study_gap(row, study->gap))
			study->gap = kind;
	}
	if (!study->kind)
		return;
	caches = snapshot_split(report, study->kind, PART_HOLDINGS, KEYS(BY_CACHE), NULL);
	for (unsigned int i = 0; i < caches->len; i++) {
		const struct group *cache = caches->pdata[i];

		if (cache->sums.counters.held_bytes && (cache->sums.known & KNOWN_CHANGE) &&
		    (!study->grown ||
		     cache->sums.counters.held_change > study->grown->sums.counters.held_change))
			study->grown = cache;
	}
}

static void study_holdings(const struct report *report, struct study *study,
			   const struct group *row)
{
	study->usage = snapshot_largest(report, row, PART_USAGE, NULL);
	if (!row->sums.counters.held_bytes)
		return;
	study->largest = snapshot_largest_cache(report, row);
	if (!study->largest)
		return;
	study->dentries = snapshot_largest(report, study->largest, PART_DENTRIES, NULL);
	study->evidence = groups_first(
		snapshot_split(report, study->largest, PART_OBJECTS, NULL, EVIDENCE_TEXTS));
}

uint64_t study_likely_bytes(const struct group *alike)
{
	bool is_network = alike->first->attribution.part == PART_HOLDERS &&
			  g_str_equal(row_text(alike->first, "object"), "network namespace");

	return alike->sums.counters.held_bytes * (is_network ? NAMESPACE_FACTOR : 1);
}

static void study_holders(const struct report *report, struct study *study, const struct group *row)
{
	const GPtrArray *all = holders_alike(report, row);
	uint64_t most = row->sums.counters.held_bytes / TELLING_SHARE;

	for (unsigned int i = 0; i < all->len; i++) {
		const struct group *alike = all->pdata[i];

		if (!study->process && row_id(alike->first, "pid"))
			study->process = alike;
		if (holders_are_named(alike) && study_likely_bytes(alike) > most) {
			most = study_likely_bytes(alike);
			study->holder = alike;
		}
	}
	/* Most of what nobody pays for is ordinary, so a process may describe it with a lesser
	 * part. */
	if (!study->holder && study->process && study->largest &&
	    study->process->sums.counters.held_bytes >=
		    study->largest->sums.counters.held_bytes / 2)
		study->holder = study->process;
}

bool overview_is_legacy(const struct overview *overview)
{
	return report_set(overview->report, 0)->catalog->memory_hierarchy;
}

struct cell study_slab_change(const struct overview *overview, const struct group *row)
{
	enum part_id part = overview->tells_growth ? PART_HOLDINGS : PART_SLAB_CHANGES;
	const GPtrArray *members = group_members(row);
	struct cell change = NULL_CELL;

	for (unsigned int i = 0; i < members->len; i++) {
		const struct row *member = members->pdata[i];
		const struct attribution *holding = &member->attribution;

		if (holding->part == part && holding->cgroup && !holding->cgroup->gone &&
		    (part == PART_SLAB_CHANGES || overview_is_legacy(overview) ||
		     kind_from_name(holding->kind) == KIND_SLAB))
			change = CHANGE_CELL(
				change_add(change.change, member->counters.held_change));
	}
	return change;
}

static struct cell rise_value(const struct sums *sums)
{
	const struct group *rise = ((const struct study *)sums->own)->rise;

	return rise ? NUMBER_CELL(rise_bytes(rise)) : NULL_CELL;
}

const struct metric metric_rise = { "rise_bytes", .heading = "ROSE BY", .unit = UNIT_BYTES,
				    .value = rise_value };

/* Returns whether there is a history. */
static bool study_rises(const struct overview *overview)
{
	const GPtrArray *rises = rises_group(overview->report, overview->rows->keys);

	for (unsigned int i = rises->len; i--;) {
		const struct group *rise = rises->pdata[i];

		((struct study *)grouping_find(overview->rows, rise->values)->sums.own)->rise =
			rise;
	}
	return rises->len;
}

const struct study *study_of(const struct group *row)
{
	struct study *study = row->sums.own;
	const struct overview *overview = g_steal_pointer(&study->pending);

	if (!overview)
		return study;
	study_sites(overview, study, row);
	if (overview->tells_growth)
		study_kinds(overview->report, study, row);
	study_holdings(overview->report, study, row);
	study_holders(overview->report, study, row);
	return study;
}

/* Without snapshots, growth is what is live less what is in doubt, and so mostly the same. */
static const struct metric *usual_rank(const struct overview *overview)
{
	const struct report *report = overview->report;

	if (!report->has_events)
		return NULL;
	return overview->tells_growth || (report->plan->wants_growth &&
					  report->total->counters.doubtful_bytes) ?
		       &metric_growth :
		       &metrics[METRIC_LIVE_BYTES];
}

void overview_init(struct overview *overview, struct report *report)
{
	GPtrArray *list = report_keys(report, G_MAXUINT, NULL);
	struct grouping_request request;
	GPtrArray *ranking;

	*overview = (struct overview){ report,
				       .by_live = report_ranking(report, &metric_certain_bytes) };
	for (unsigned int i = 0; i < report->sets->len; i++)
		overview->tells_growth |= report_set(report, i)->tells_growth;
	/* Growth follows a service through its restarts. A limit does not. */
	if (!report->has_events && overview_is_by_container(report))
		g_ptr_array_add(list, (void *)predecessors_key(report));
	ranking = report_ranking(report, usual_rank(overview));
	request = report_request(report, list, ranking);
	request.own = &studies;
	request.data = overview;
	request.with_history = query_is_about_cgroups(report->query);
	overview->rows = report_group_as(report, request);
	overview->has_history = request.with_history && study_rises(overview);
	if (overview->has_history && report->plan->tick && !report->query->ranking->len) {
		g_ptr_array_insert(ranking, 0, (void *)&metric_rise);
		grouping_sort(overview->rows, ranking);
	}
	overview->rank = ranking->pdata[0];
}
