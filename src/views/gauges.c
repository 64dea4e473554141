/* SPDX-License-Identifier: MIT */
/* What kmem watch gives Prometheus: the last snapshot, in tables whose size has a bound. */
#include "views/dentries.h"
#include "views/limits.h"
#include "views/snapshot.h"

/* The cgroups that hold the most get series of their own. The others are one, OVERFLOWED. */
#define MAX_CGROUPS 500
#define CACHES_PER_CGROUP 3
#define MAX_PARENTS 50
#define MAX_VICTIMS 100

static struct cell reclaimable_value(const struct sums *sums, bool reclaimable)
{
	uint64_t bytes = sums->counters.reclaimable_bytes;

	return NUMBER_CELL(reclaimable ? bytes : sums->counters.held_bytes - bytes);
}

/* A table of the query's keys, then of @more, which may be NULL, and then of a value. */
static struct table *add_table(struct report *report, const char *name, const char *const *more)
{
	struct table *table =
		report_table(report, name, NULL, report->query->keys, report_metrics(report, NULL));

	for (; more && *more; more++)
		table_add_column(table, *more, NULL, UNIT_TEXT)->is_key = true;
	table_add_column(table, "value", NULL, UNIT_COUNT);
	return table;
}

/* Starts a row with the values of @group. If it @overflows, it lacks those of the query's keys. */
static struct table_row *add_row(const struct report *report, struct table *table,
				 const struct group *group, bool overflows)
{
	struct table_row *row = table_add_row(table);

	for (unsigned int i = 0; overflows && i < report->query->keys->len; i++) {
		const struct key *key = report->query->keys->pdata[i];

		table_row_add(row, key == &keys[BY_CGROUP] || key == &keys[BY_CONTAINER] ?
					   text_cell(OVERFLOWED) :
					   NULL_CELL);
	}
	for (unsigned int i = 0; i < group->n_values; i++)
		table_row_add(row, group->values[i]);
	return row;
}

static void add_held(const struct report *report, struct table *table, const struct group *kind,
		     bool overflows)
{
	bool is_known = kind->sums.known & KNOWN_RECLAIMABLE;

	for (int reclaimable = 0; reclaimable <= 1; reclaimable++) {
		struct cell bytes = reclaimable_value(&kind->sums, reclaimable);
		struct table_row *row;

		if (!bytes.number)
			continue;
		row = add_row(report, table, kind, overflows);
		if (kind->values[kind->n_values - 1].type == CELL_NULL)
			*table_row_cell(row, row->cells->len - 1) = text_cell("unknown");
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
	const char *cache = note_cache(row->attribution.note);

	return cache && *cache != '[' && is_listed(set, row, cgroups);
}

static Grouping *group_holdings(struct report *report, const Grouping *cgroups,
				bool (*accept)(const struct row_set *, const struct row *,
					       const void *),
				const GPtrArray *list)
{
	Grouping *grouping;

	report->request.accept = accept;
	report->request.data = cgroups;
	grouping = snapshot_group(report, NOTE_HOLDING, list);
	report->request.accept = NULL;
	return grouping;
}

static void add_kinds(struct report *report, const Grouping *cgroups)
{
	struct table *table =
		add_table(report, "held", (const char *[]){ "kind", "reclaimable", NULL });
	const Grouping *listed = group_holdings(report, cgroups, is_listed,
						report_keys(report, G_MAXUINT, KEYS(BY_KIND)));
	const Grouping *others = group_holdings(report, cgroups, is_not_listed,
						report_keys(report, 0, KEYS(BY_KIND)));

	for (unsigned int i = 0; i < listed->groups->len; i++)
		add_held(report, table, listed->groups->pdata[i], false);
	for (unsigned int i = 0; i < others->groups->len; i++)
		add_held(report, table, others->groups->pdata[i], true);
}

static void add_limits_and_caches(struct report *report, Grouping *cgroups)
{
	struct table *limits = add_table(report, "limits", NULL);
	struct table *caches = add_table(report, "caches", (const char *[]){ "cache", NULL });

	grouping_nest(cgroups, group_holdings(report, cgroups, is_listed_cache,
					      report_keys(report, G_MAXUINT, KEYS(BY_CACHE))));
	for (unsigned int i = 0; i < MIN(cgroups->groups->len, MAX_CGROUPS); i++) {
		const struct group *cgroup = cgroups->groups->pdata[i];

		if (cgroup->alive && limits_of(cgroup).type != CELL_NULL)
			table_row_add(add_row(report, limits, cgroup, false), limits_of(cgroup));
		for (unsigned int j = 0;
		     cgroup->children && j < MIN(cgroup->children->len, CACHES_PER_CGROUP); j++) {
			const struct group *cache = cgroup->children->pdata[j];

			table_row_add(add_row(report, caches, cache, false),
				      NUMBER_CELL(cache->sums.counters.held_bytes));
		}
	}
}

static void add_negative_dentries(struct report *report)
{
	struct table *table = add_table(report, "negative_dentries", NULL);
	const Grouping *holders = dentries_group(report, report->query->keys);

	for (unsigned int i = 0; i < MIN(holders->groups->len, MAX_CGROUPS); i++)
		table_row_add(add_row(report, table, holders->groups->pdata[i], false),
			      NUMBER_CELL(dentries_negative(holders->groups->pdata[i])));
}

static void add_dying(struct report *report)
{
	struct table *table = document_add_table(report->document, "dying", NULL);
	const Grouping *parents =
		snapshot_group(report, NOTE_DYING, report_keys(report, 0, KEYS(BY_CGROUP)));

	table_add_column(table, "cgroup", NULL, UNIT_TEXT)->is_key = true;
	table_add_column(table, "value", NULL, UNIT_COUNT);
	for (unsigned int i = 0; i < MIN(parents->groups->len, MAX_PARENTS); i++) {
		const struct group *parent = parents->groups->pdata[i];

		table_row_add(add_row(report, table, parent, false),
			      NUMBER_CELL(parent->sums.counters.held));
	}
	document_summarize(report->document, "dying", UNIT_COUNT,
			   NUMBER_CELL(snapshot_sum(report, NOTE_DYING).held));
}

/* The latest victims come first. */
static void add_victims(struct report *report)
{
	const struct row_set *set = report_set(report, 0);
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	g_autoptr(GPtrArray) sets = g_ptr_array_new();
	struct table *table = add_table(report, "victims", NULL);
	struct row_set kills = *set;
	const Grouping *victims;

	for (unsigned int i = set->oom_kills->len; i--;) {
		const struct row row = {
			.counters.held = 1,
			.attribution = g_array_index(set->oom_kills, struct attribution, i),
		};

		g_array_append_val(rows, row);
	}
	kills.snapshot_rows = rows;
	g_ptr_array_add(sets, &kills);
	victims = document_keep(
		report->document,
		grouping_new(&(struct grouping_request){ report->query, sets, NULL, NOTE_OOM_KILL,
							 report->query->keys }),
		(GDestroyNotify)grouping_free);
	for (unsigned int i = 0; i < MIN(victims->groups->len, MAX_VICTIMS); i++) {
		const struct group *victim = victims->groups->pdata[i];

		table_row_add(add_row(report, table, victim, false),
			      NUMBER_CELL(victim->sums.counters.held));
	}
}

static void draw(struct report *report)
{
	Grouping *cgroups =
		limits_group_holdings(report, report_metrics(report, METRICS(METRIC_HELD_BYTES)));

	add_kinds(report, cgroups);
	add_limits_and_caches(report, cgroups);
	add_negative_dentries(report);
	add_dying(report);
	add_victims(report);
	snapshot_table(report, "host", NULL,
		       snapshot_group_uses(report, report_keys(report, 0, NULL), false),
		       FIELDS(snapshot_bytes(report, "value")), 0);
}

const struct view view_gauges = {
	.name = "gauges",
	.needs = NEEDS_SNAPSHOT,
	.default_keys = KEYS(BY_CGROUP, BY_CONTAINER, BY_POD, BY_IMAGE),
	.streams = true,
	.draw = draw,
};
