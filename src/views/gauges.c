/* SPDX-License-Identifier: MIT */
/* What kmem watch gives Prometheus: the last snapshot, in tables whose size has a bound. */
#include "group/huge_blocks.h"
#include "group/labels.h"
#include "group/limits.h"
#include "group/snapshot.h"
#include "views/view.h"

/* The cgroups that hold the most get series of their own. The others are one, OVERFLOWED. */
#define MAX_CGROUPS 500
#define CACHES_PER_CGROUP 3
#define MAX_PARENTS 50
#define MAX_VICTIMS 100

/* It has no value for the living, so that their series join with others that lack this label. */
static struct cell exited_value(const struct key *key, const struct key_formatter *formatter,
				const struct attribution *attribution)
{
	const struct cgroup *cgroup = attribution->cgroup;

	return attribution->paid_by == PAYER_EXITED || (cgroup && cgroup->gone) ?
		       text_cell("true") :
		       NULL_CELL;
}

static const struct key by_exited = { "exited", .unit = UNIT_TEXT, .scope = OF_SNAPSHOTS_TOO,
				      .value = exited_value };

static GPtrArray *payer_keys(const struct report *report)
{
	return labels_append(report_keys(report, 0, KEYS(BY_CGROUP)));
}

/* A service that restarts has one name for itself and for what its predecessors left. */
static GPtrArray *series_keys(const struct report *report, const enum key_id *more)
{
	GPtrArray *list = payer_keys(report);

	g_ptr_array_add(list, (void *)&by_exited);
	keys_append(list, more);
	return list;
}

/* A table of the keys of @list, and then of a value. */
static struct table *add_table(struct report *report, const char *name, const GPtrArray *list)
{
	struct table *table = report_table(report, name, NULL, list, NULL);

	table_add_column(table, "value", NULL, UNIT_COUNT);
	return table;
}

/* Without the labels of a cgroup, @kind stands for all cgroups that have no series of their own. */
static void add_held(struct table *table, const struct group *kind)
{
	const struct counters *counters = &kind->sums.counters;
	const uint64_t bytes[] = { counters->held_bytes - counters->reclaimable_bytes,
				   counters->reclaimable_bytes };
	const char *const labels[] = { kind->sums.known & KNOWN_RECLAIMABLE ? "false" : "unknown",
				       "true" };
	const char *name = kind->first->attribution.kind;

	for (size_t reclaimable = 0; reclaimable < G_N_ELEMENTS(bytes); reclaimable++) {
		struct table_row *row = bytes[reclaimable] ? table_add_row(table) : NULL;

		for (int i = 0; row && i < table_find_column(table, "kind"); i++) {
			const char *label = table_column(table, i)->name;
			bool is_name =
				g_str_equal(label, "cgroup") || g_str_equal(label, "container");

			table_row_add(row, kind->n_values > 1 ?
						   kind->values[i] :
						   text_cell(is_name ? OVERFLOWED : NULL));
		}
		if (row)
			ADD_CELLS(row, text_cell(name ? name : "unknown"),
				  text_cell(labels[reclaimable]), NUMBER_CELL(bytes[reclaimable]));
	}
}

static bool is_not_listed(const struct row *row, const void *cgroups)
{
	return grouping_find_attribution(cgroups, row->set, &row->attribution)->rank >= MAX_CGROUPS;
}

static void add_kinds(struct report *report, const Grouping *cgroups)
{
	struct grouping_request others = snapshot_request(
		report, PART_HOLDINGS, report_keys(report, 0, KEYS(BY_KIND)), NULL);
	struct table *table =
		report_table(report, "held", NULL, series_keys(report, KEYS(BY_KIND)), NULL);
	unsigned int listed = MIN(cgroups->groups->len, MAX_CGROUPS);

	ADD_COLUMNS(table, { "reclaimable", NULL, UNIT_TEXT, .is_key = true },
		    { "value", NULL, UNIT_COUNT });
	others.accept = is_not_listed;
	others.data = cgroups;
	for (unsigned int i = 0; i <= listed; i++) {
		const GPtrArray *kinds =
			i < listed ? snapshot_split(report, cgroups->groups->pdata[i],
						    PART_HOLDINGS, KEYS(BY_KIND), NULL) :
				     report_group_as(report, others)->groups;

		for (unsigned int j = 0; j < kinds->len; j++)
			add_held(table, kinds->pdata[j]);
	}
}

static void add_caches(const struct report *report, struct table *table, const struct group *cgroup)
{
	const GPtrArray *caches =
		snapshot_split(report, cgroup, PART_HOLDINGS, KEYS(BY_CACHE), NULL);

	for (unsigned int i = 0, added = 0; i < caches->len && added < CACHES_PER_CGROUP; i++) {
		const struct group *cache = caches->pdata[i];

		if (!cache->first->attribution.cache || *cache->first->attribution.cache == '[')
			continue;
		table_row_add(report_add_row(table, cache, NULL),
			      NUMBER_CELL(cache->sums.counters.held_bytes));
		added++;
	}
}

static void add_limits(struct table *limits, struct table *rooms, const struct group *cgroup)
{
	const struct limits all = limits_over(cgroup);

	if (all.lowest == NO_LIMIT)
		return;
	table_row_add(report_add_row(limits, cgroup, NULL), NUMBER_CELL(all.lowest));
	table_row_add(report_add_row(rooms, cgroup, NULL), NUMBER_CELL(all.room));
}

/* A table of one figure of a part, for the first @most groups that @request gives. */
static void add_figure(struct report *report, const char *name, struct grouping_request request,
		       const char *figure, unsigned int most)
{
	const GPtrArray *groups = report_group_as(report, request)->groups;
	struct table *table = add_table(report, name, request.keys);

	for (unsigned int i = 0; i < MIN(groups->len, most); i++)
		table_row_add(report_add_row(table, groups->pdata[i], NULL),
			      NUMBER_CELL(snapshot_figure(groups->pdata[i], figure)));
}

static void add_other_parts(struct report *report)
{
	struct grouping_request victims =
		snapshot_request(report, PART_KILLS, payer_keys(report), NULL);

	add_figure(report, "negative_dentries",
		   snapshot_request(report, PART_DENTRIES, series_keys(report, NULL), NULL),
		   "negative", MAX_CGROUPS);
	add_figure(
		report, "dying",
		snapshot_request(report, PART_DYING, report_keys(report, 0, KEYS(BY_CGROUP)), NULL),
		"dying", MAX_PARENTS);
	document_summarize(report->document, "dying", UNIT_COUNT,
			   NUMBER_CELL(snapshot_sum(report, PART_DYING, "dying")));
	/* The latest victims come first, as their rows do. */
	victims.ranking = NULL;
	add_figure(report, "victims", victims, "kills", MAX_VICTIMS);
	add_figure(report, "host",
		   snapshot_request(report, PART_USES, report_keys(report, 0, NULL), NAMES("use")),
		   "bytes", G_MAXUINT);
}

static void draw(struct report *report)
{
	const Grouping *cgroups =
		snapshot_group(report, PART_HOLDINGS, series_keys(report, NULL), NULL);
	struct table *caches = add_table(report, "caches", series_keys(report, KEYS(BY_CACHE)));
	struct table *limits = add_table(report, "limits", cgroups->keys);
	struct table *rooms = add_table(report, "rooms", cgroups->keys);

	add_kinds(report, cgroups);
	for (unsigned int i = 0; i < MIN(cgroups->groups->len, MAX_CGROUPS); i++) {
		add_caches(report, caches, cgroups->groups->pdata[i]);
		add_limits(limits, rooms, cgroups->groups->pdata[i]);
	}
	add_other_parts(report);
	huge_blocks_summarize(report->document, huge_blocks_of(report));
}

const struct view view_gauges = {
	.name = "gauges",
	.needs = NEEDS_SNAPSHOT,
	.default_keys = KEYS(BY_CGROUP),
	.streams = true,
	.draw = draw,
};
