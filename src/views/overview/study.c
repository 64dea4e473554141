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

static void add_to_study(void *own, const struct row *row, const void *data)
{
	struct study *study = own;

	study->exited_bytes += row->exited ? row->counters.held_bytes : 0;
	study->pays_for_others |=
		row->attribution.other_payer && row->counters.live_bytes >= FEWEST_OTHERS_BYTES;
}

static const struct own_sums studies = { sizeof(struct study), add_to_study };

static const GPtrArray *finer_keys(const struct overview *overview, const enum key_id *more)
{
	return report_finer_keys(overview->report, overview->rows->keys, more);
}

static struct study *study_above(const struct overview *overview, const struct group *finer)
{
	const struct group *row = grouping_find(overview->rows, finer->values);

	return row ? study_of(row) : NULL;
}

static void study_site(const struct overview *overview, struct study *study,
		       const struct group *site)
{
	uint64_t tick = overview->report->plan->tick;
	const struct sums *sums = &site->sums;

	if (!study->site)
		study->site = site;
	if (tick * SERIES_LENGTH < SHORTEST_STEADY || sums->counters.growth <= 0 ||
	    !trend_rises(sums) || trend_falls(sums))
		return;
	if (!study->steady_site)
		study->steady_site = site;
	study->steady_rate += trend_rate(sums, (double)tick / SECOND);
	study->steady_objects += sums->counters.live;
}

static bool has_failed(const struct row_set *set, const struct row *row, const void *data)
{
	return row->counters.failed;
}

static void study_failures(const struct overview *overview)
{
	const struct report *report = overview->report;
	const struct grouping_request request = { report->query,
						  report->sets,
						  report->query->domain,
						  NO_PART,
						  finer_keys(overview, KEYS(BY_FUNCTION, BY_SIZE)),
						  report_metrics(report, METRICS(METRIC_FAILED)),
						  .accept = has_failed };
	const GPtrArray *sites = report_group_as(report, request)->groups;

	for (unsigned int i = sites->len; i--;)
		study_above(overview, sites->pdata[i])->failed_site = sites->pdata[i];
}

static void study_sites(const struct overview *overview)
{
	const struct report *report = overview->report;
	const GPtrArray *ranking = report_ranking(report, &metric_certain_bytes);
	const GPtrArray *sites;

	sites = report_group_as(report,
				(struct grouping_request){
					report->query, report->sets, report->query->domain, NO_PART,
					finer_keys(overview, KEYS(BY_KIND, BY_CACHE, BY_FUNCTION)),
					ranking })
			->groups;
	for (unsigned int i = 0; i < sites->len; i++)
		study_site(overview, study_above(overview, sites->pdata[i]), sites->pdata[i]);
	for (unsigned int i = 0; i < overview->rows->groups->len; i++) {
		struct study *study = study_of(overview->rows->groups->pdata[i]);

		if (study->steady_objects < TREND_FEWEST_OBJECTS)
			study->steady_rate = 0;
	}
}

bool study_grows_steadily(const struct group *row)
{
	const struct cgroup *cgroup = row->first->attribution.cgroup;

	return study_of(row)->steady_rate > 0 &&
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

static void study_kinds(const struct overview *overview)
{
	struct grouping_request request =
		report_request(overview->report, finer_keys(overview, KEYS(BY_KIND)),
			       report_ranking(overview->report, NULL));
	const GPtrArray *kinds;

	request.pinned = false;
	kinds = report_group_as(overview->report, request)->groups;
	for (unsigned int i = 0; i < kinds->len; i++) {
		const struct group *kind = kinds->pdata[i];
		const struct group *row = grouping_find(overview->rows, kind->values);
		struct study *study = study_of(row);

		if (!study->kind || gain_of(kind) > gain_of(study->kind))
			study->kind = kind;
		if (!study->gap || study_gap(row, kind) > study_gap(row, study->gap))
			study->gap = kind;
	}
}

/* @kind has its caches as its children, with the largest first. */
static void study_caches(struct study *study, const struct group *kind)
{
	if (!study->largest && kind->sums.counters.held_bytes)
		study->largest = kind->children->pdata[0];
	for (unsigned int i = 0;
	     study->kind && kind_of(kind) == kind_of(study->kind) && i < kind->children->len; i++) {
		const struct group *cache = kind->children->pdata[i];

		if (cache->sums.counters.held_bytes && (cache->sums.known & KNOWN_CHANGE) &&
		    (!study->grown ||
		     cache->sums.counters.held_change > study->grown->sums.counters.held_change))
			study->grown = cache;
	}
}

static void study_holdings(const struct overview *overview)
{
	const struct report *report = overview->report;
	const Grouping *holdings = limits_group_holdings(report, overview->rows->keys);
	const Grouping *usages = snapshot_group(report, PART_USAGE, overview->rows->keys, NULL);
	const Grouping *dentries = dentries_group(report, overview->rows->keys);
	Grouping *kinds =
		snapshot_group(report, PART_HOLDINGS, finer_keys(overview, KEYS(BY_KIND)), NULL);

	grouping_nest(kinds, snapshot_group(report, PART_HOLDINGS,
					    finer_keys(overview, KEYS(BY_KIND, BY_CACHE)), NULL));
	for (unsigned int i = 0; i < kinds->groups->len; i++)
		study_caches(study_above(overview, kinds->groups->pdata[i]),
			     kinds->groups->pdata[i]);
	for (unsigned int i = 0; i < overview->rows->groups->len; i++) {
		const struct group *row = overview->rows->groups->pdata[i];
		struct study *study = study_of(row);

		study->holdings = grouping_find(holdings, row->values);
		study->usage = grouping_find(usages, row->values);
		if (study->holdings)
			study->limit = limits_binding(study->holdings);
		if (study->largest &&
		    g_strcmp0(study->largest->first->attribution.cache, CACHE_DENTRY) == 0)
			study->dentries = grouping_find(dentries, row->values);
	}
}

uint64_t study_likely_bytes(const struct group *alike)
{
	bool is_network = alike->first->attribution.part == PART_HOLDERS &&
			  g_str_equal(row_text(alike->first, "object"), "network namespace");

	return alike->sums.counters.held_bytes * (is_network ? NAMESPACE_FACTOR : 1);
}

static void study_holders(const struct overview *overview)
{
	const GPtrArray *all = holders_group_alike(overview->report, overview->rows->keys)->groups;

	for (unsigned int i = 0; i < all->len; i++) {
		const struct group *alike = all->pdata[i];
		const struct group *row = grouping_find(overview->rows, alike->values);

		if (row && !study_of(row)->process && row_id(alike->first, "pid"))
			study_of(row)->process = alike;
		if (row && *row_text(alike->first, "object") != '[' &&
		    study_likely_bytes(alike) >
			    (study_of(row)->holder ? study_likely_bytes(study_of(row)->holder) :
						     row->sums.counters.held_bytes / TELLING_SHARE))
			study_of(row)->holder = alike;
	}
	/* Most of what nobody pays for is ordinary, so a process may describe it with a lesser
	 * part. */
	for (unsigned int i = 0; i < overview->rows->groups->len; i++) {
		struct study *study = study_of(overview->rows->groups->pdata[i]);

		if (!study->holder && study->process && study->largest &&
		    study->process->sums.counters.held_bytes >=
			    study->largest->sums.counters.held_bytes / 2)
			study->holder = study->process;
	}
}

static void study_evidence(const struct overview *overview)
{
	const GPtrArray *clusters =
		evidence_group(overview->report, finer_keys(overview, KEYS(BY_CACHE)))->groups;

	for (unsigned int i = clusters->len; i--;) {
		const struct group *cluster = clusters->pdata[i];
		struct study *study = study_above(overview, cluster);

		if (study && study->largest &&
		    g_strcmp0(study->largest->first->attribution.cache,
			      cluster->first->attribution.cache) == 0)
			study->evidence = cluster;
	}
}

bool overview_is_legacy(const struct overview *overview)
{
	return report_set(overview->report, 0)->catalog->memory_hierarchy;
}

static bool is_in_memory_stat(const struct row_set *set, const struct row *row,
			      const void *overview)
{
	const struct attribution *holding = &row->attribution;

	return holding->cgroup && !holding->cgroup->gone &&
	       (holding->part == PART_SLAB_CHANGES || overview_is_legacy(overview) ||
		kind_from_name(holding->kind) == KIND_SLAB);
}

static void study_slab(const struct overview *overview)
{
	struct grouping_request request = snapshot_request(
		overview->report, overview->tells_growth ? PART_HOLDINGS : PART_SLAB_CHANGES,
		overview->rows->keys, NULL);
	const Grouping *slabs;

	request.accept = is_in_memory_stat;
	request.data = overview;
	slabs = report_group_as(overview->report, request);
	for (unsigned int i = 0; i < overview->rows->groups->len; i++) {
		const struct group *row = overview->rows->groups->pdata[i];

		study_of(row)->slab = grouping_find(slabs, row->values);
	}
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

	for (unsigned int i = rises->len; i--;)
		study_above(overview, rises->pdata[i])->rise = rises->pdata[i];
	return rises->len;
}

static void study_paths(const struct overview *overview)
{
	struct grouping_request request =
		report_request(overview->report, finer_keys(overview, KEYS(BY_STACK)), NULL);
	const GPtrArray *paths;

	request.part = NO_PART;
	request.pinned = false;
	paths = report_group_as(overview->report, request)->groups;
	for (unsigned int i = 0; i < paths->len; i++) {
		const struct group *path = paths->pdata[i];
		struct study *study = study_above(overview, path);

		if (sums_highest(&path->sums) >
		    (study->path ? sums_highest(&study->path->sums) : 0))
			study->path = path;
	}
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

struct overview overview_study(struct report *report)
{
	struct overview overview = { report };
	GPtrArray *list = report_keys(report, G_MAXUINT, NULL);
	struct grouping_request request;

	for (unsigned int i = 0; i < report->sets->len; i++)
		overview.tells_growth |= report_set(report, i)->tells_growth;
	/* Growth follows a service through its restarts. A limit does not. */
	if (!report->has_events && overview_is_by_container(report))
		g_ptr_array_add(list, (void *)predecessors_key(report));
	request = report_request(report, list, report_ranking(report, usual_rank(&overview)));
	request.own = &studies;
	request.with_history = query_is_about_cgroups(report->query);
	overview.rank = request.ranking->pdata[0];
	overview.rows = report_group_as(report, request);
	study_sites(&overview);
	study_failures(&overview);
	if (overview.tells_growth)
		study_kinds(&overview);
	study_holdings(&overview);
	study_holders(&overview);
	study_evidence(&overview);
	study_slab(&overview);
	if (report->is_sampled && report->plan->tick)
		study_paths(&overview);
	overview.has_history = request.with_history && study_rises(&overview);
	if (overview.has_history && report->plan->tick && !report->query->ranking->len) {
		GPtrArray *ranking = report_ranking(report, usual_rank(&overview));

		overview.rank = &metric_rise;
		g_ptr_array_insert(ranking, 0, (void *)&metric_rise);
		grouping_sort(overview.rows, ranking);
	}
	return overview;
}
