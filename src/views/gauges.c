/* SPDX-License-Identifier: MIT */
/* What kmem watch gives Prometheus: the last snapshot, in tables whose size has a bound. */
#include "group/headroom.h"
#include "group/huge_blocks.h"
#include "group/labels.h"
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

static struct cell reclaimable_value(const struct sums *sums, bool reclaimable)
{
	uint64_t bytes = sums->counters.reclaimable_bytes;

	return NUMBER_CELL(reclaimable ? bytes : sums->counters.held_bytes - bytes);
}

/* A table of the keys of @list, and then of a value. */
static struct table *add_table(struct report *report, const char *name, const GPtrArray *list)
{
	struct table *table = report_table(report, name, NULL, list, report_metrics(report, NULL));

	table_add_column(table, "value", NULL, UNIT_COUNT);
	return table;
}

static void add_row(struct table *table, const struct group *group, struct cell value)
{
	struct table_row *row = table_add_row(table);

	for (unsigned int i = 0; i < group->n_values; i++)
		table_row_add(row, group->values[i]);
	table_row_add(row, value);
}

/* The last of the keys of @kind is the kind. One that overflows has no other. */
static void add_payer_and_kind(const struct table *table, struct table_row *row,
			       const struct group *kind)
{
	unsigned int n_payer_keys = table_find_column(table, "kind");
	struct cell name = kind->values[kind->n_values - 1];

	for (unsigned int i = 0; i < n_payer_keys; i++) {
		const char *label = table_column(table, i)->name;
		bool is_name = g_str_equal(label, "cgroup") || g_str_equal(label, "container");

		table_row_add(row, kind->n_values > 1 ? kind->values[i] :
							text_cell(is_name ? OVERFLOWED : NULL));
	}
	table_row_add(row, name.type == CELL_NULL ? text_cell("unknown") : name);
}

static void add_held(struct table *table, const struct group *kind)
{
	bool is_known = kind->sums.known & KNOWN_RECLAIMABLE;

	for (int reclaimable = 0; reclaimable <= 1; reclaimable++) {
		struct cell bytes = reclaimable_value(&kind->sums, reclaimable);
		struct table_row *row;

		if (!bytes.number)
			continue;
		row = table_add_row(table);
		add_payer_and_kind(table, row, kind);
		table_row_add(row, text_cell(reclaimable ? "true" :
					     is_known	 ? "false" :
							   "unknown"));
		table_row_add(row, bytes);
	}
}

static bool is_listed(const struct row_set *set, const struct row *row, const void *cgroups)
{
	const struct group *group = grouping_find_attribution(cgroups, set, &row->attribution);

	return group && group->rank < MAX_CGROUPS;
}

static bool is_not_listed(const struct row_set *set, const struct row *row, const void *cgroups)
{
	return !is_listed(set, row, cgroups);
}

static bool is_listed_cache(const struct row_set *set, const struct row *row, const void *cgroups)
{
	const char *cache = row->attribution.cache;

	return cache && *cache != '[' && is_listed(set, row, cgroups);
}

static Grouping *group_holdings(struct report *report, const Grouping *cgroups,
				bool (*accept)(const struct row_set *, const struct row *,
					       const void *),
				const GPtrArray *list)
{
	struct grouping_request request = snapshot_request(report, PART_HOLDINGS, list, NULL);

	request.accept = accept;
	request.data = cgroups;
	return report_group_as(report, request);
}

static void add_kinds(struct report *report, const Grouping *cgroups)
{
	const Grouping *listed =
		group_holdings(report, cgroups, is_listed, series_keys(report, KEYS(BY_KIND)));
	const Grouping *others = group_holdings(report, cgroups, is_not_listed,
						report_keys(report, 0, KEYS(BY_KIND)));
	struct table *table =
		report_table(report, "held", NULL, listed->keys, report_metrics(report, NULL));

	table_add_column(table, "reclaimable", NULL, UNIT_TEXT)->is_key = true;
	table_add_column(table, "value", NULL, UNIT_COUNT);
	for (unsigned int i = 0; i < listed->groups->len; i++)
		add_held(table, listed->groups->pdata[i]);
	for (unsigned int i = 0; i < others->groups->len; i++)
		add_held(table, others->groups->pdata[i]);
}

static void add_caches(struct report *report, Grouping *cgroups)
{
	const Grouping *caches = group_holdings(report, cgroups, is_listed_cache,
						series_keys(report, KEYS(BY_CACHE)));
	struct table *table = add_table(report, "caches", caches->keys);

	grouping_nest(cgroups, caches);
	for (unsigned int i = 0; i < MIN(cgroups->groups->len, MAX_CGROUPS); i++) {
		const struct group *cgroup = cgroups->groups->pdata[i];

		for (unsigned int j = 0;
		     cgroup->children && j < MIN(cgroup->children->len, CACHES_PER_CGROUP); j++) {
			const struct group *cache = cgroup->children->pdata[j];

			add_row(table, cache, NUMBER_CELL(cache->sums.counters.held_bytes));
		}
	}
}

static void add_limits(struct report *report, const Grouping *cgroups, GHashTable *headrooms)
{
	struct table *limits = add_table(report, "limits", cgroups->keys);
	struct table *rooms = add_table(report, "rooms", cgroups->keys);

	for (unsigned int i = 0; i < MIN(cgroups->groups->len, MAX_CGROUPS); i++) {
		const struct group *cgroup = cgroups->groups->pdata[i];
		const struct headroom *nearest =
			cgroup->alive ?
				headroom_over(headrooms, cgroup->first->attribution.cgroup) :
				NULL;

		if (!nearest)
			continue;
		add_row(limits, cgroup, NUMBER_CELL(headroom_lowest_limit(nearest)));
		add_row(rooms, cgroup, NUMBER_CELL(headroom_least_room(nearest)));
	}
}

/* A table of one figure of a part, for the first @most groups that @request gives. */
static void add_figure(struct report *report, const char *name, struct grouping_request request,
		       const char *figure, unsigned int most)
{
	const GPtrArray *groups = report_group_as(report, request)->groups;
	struct table *table = add_table(report, name, request.keys);

	for (unsigned int i = 0; i < MIN(groups->len, most); i++)
		add_row(table, groups->pdata[i],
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

static void add_huge_blocks(const struct report *report)
{
	const struct huge_blocks blocks = huge_blocks_of(report);

	if (!blocks.block_bytes)
		return;
	document_summarize(report->document, "free_blocks", UNIT_COUNT, NUMBER_CELL(blocks.free));
	document_summarize(report->document, "compactable_blocks", UNIT_COUNT,
			   NUMBER_CELL(blocks.compactable));
	document_summarize(report->document, "blocked_blocks", UNIT_COUNT,
			   NUMBER_CELL(blocks.blocked));
}

static void draw(struct report *report)
{
	Grouping *cgroups = snapshot_group(report, PART_HOLDINGS, series_keys(report, NULL), NULL);
	g_autoptr(GHashTable) headrooms = headrooms_of(report_set(report, 0));

	add_kinds(report, cgroups);
	add_caches(report, cgroups);
	add_limits(report, cgroups, headrooms);
	add_other_parts(report);
	add_huge_blocks(report);
}

const struct view view_gauges = {
	.name = "gauges",
	.needs = NEEDS_SNAPSHOT,
	.default_keys = KEYS(BY_CGROUP),
	.streams = true,
	.draw = draw,
};
