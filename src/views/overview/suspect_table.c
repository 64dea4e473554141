/* SPDX-License-Identifier: MIT */
#include "views/overview/suspect_table.h"

#include "group/merged_caches.h"
#include "views/overview/cgroup_change.h"
#include "views/overview/holders.h"

/* A row is described by what it holds if its growth is below both of these. */
#define IDLE_BYTES (256 << 10)
#define IDLE_SHARE 8
/* A call site describes a row if it has one part in this many of its kind's growth. */
#define TELLING_SHARE 8

static bool for_people(const struct report *report)
{
	return report->options->audience == FOR_PEOPLE;
}

static const struct group *group_at(const struct table *table, unsigned int index)
{
	return ((const struct table_row *)table->rows->pdata[index])->source;
}

static struct cell text_of(const struct report *report, const struct group *group, enum key_id id)
{
	const char *text = group ? suspects_text(report, group, id) : NULL;

	return text_cell(text ? document_text(report->document, "%s", text) : NULL);
}

/* The trace can see more than the kernel's figure has gained, as older objects are freed too. */
static struct cell explained_value(const struct sums *sums)
{
	return CHANGE_CELL(CLAMP(sums->counters.explained, 0, MAX(sums->counters.growth, 0)));
}

static struct cell explained_share_value(const struct sums *sums)
{
	if (sums->counters.growth <= 0)
		return NULL_CELL;
	return REAL_CELL(100 * cell_real(explained_value(sums)) / (double)sums->counters.growth);
}

static struct cell steady_value(const struct sums *sums)
{
	return REAL_CELL(((const struct suspect *)sums->own)->steady_rate);
}

static struct cell exited_value(const struct sums *sums)
{
	return NUMBER_CELL(((const struct suspect *)sums->own)->exited_bytes);
}

static const struct metric metric_exited = { "exited_bytes", .unit = UNIT_BYTES,
					     .needs = KNOWN_HELD_BYTES, .value = exited_value };
static const struct metric metric_explained = { "explained_bytes", .unit = UNIT_BYTES,
						.needs = KNOWN_CHANGE, .value = explained_value };
static const struct metric metric_explained_share = { "explained", .unit = UNIT_PERCENT,
						      .needs = KNOWN_CHANGE,
						      .value = explained_share_value };
static const struct metric metric_steady = { "steady_growth", .unit = UNIT_BYTE_RATE,
					     .needs = KNOWN_FREES, .value = steady_value };

static void add_column(struct table *table, const struct metric *metric)
{
	table_add_column(table, metric->name, metric->heading, metric->unit);
	for (unsigned int i = 0; i < table->rows->len; i++)
		table_row_add(table->rows->pdata[i],
			      metric_value(metric, &group_at(table, i)->sums));
}

static void add_identity(const struct report *report, struct table *table)
{
	bool any_image = !for_people(report);

	for (unsigned int i = 0; i < table->rows->len; i++)
		any_image |= suspects_text(report, group_at(table, i), BY_IMAGE) != NULL;
	if (!for_people(report))
		table_add_column(table, "exited", NULL, UNIT_FLAG);
	if (any_image)
		table_add_column(table, "image", NULL, UNIT_TEXT)->optional = true;
	for (unsigned int i = 0; i < table->rows->len; i++) {
		if (!for_people(report))
			table_row_add(table->rows->pdata[i],
				      NUMBER_CELL(!group_at(table, i)->alive));
		if (any_image)
			table_row_add(table->rows->pdata[i],
				      text_of(report, group_at(table, i), BY_IMAGE));
	}
}

static void add_memory_stat(const struct report *report, struct table *table, const Grouping *rows)
{
	g_autofree struct cgroup_change *entries = cgroup_changes_by_group(report->sets, rows);
	const char *file = NULL;

	for (unsigned int i = 0; i < table->rows->len; i++)
		if (entries[i].known)
			file = entries[i].legacy ? "memory.kmem.usage_in_bytes" : "memory.stat";
	document_summarize(report->document, "memory_stat_source", UNIT_TEXT, text_cell(file));
	if (!file && for_people(report))
		return;
	table_add_column(table, "memory_stat",
			 file && strstr(file, "kmem") ? "kmem.usage(v1)" : "SLAB CHANGE",
			 UNIT_BYTES);
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
		bool gone = for_people(report) && !((const struct group *)row->source)->alive;

		table_row_add(row, entries[i].known ? CHANGE_CELL(entries[i].change) :
						      text_cell(gone ? "gone" : NULL));
	}
}

static const char *describe_site(struct report *report, const struct group *site)
{
	const char *kind = suspects_text(report, site, BY_KIND);
	const char *what = text_of(report, site, BY_CACHE).text;

	if (kind && kind_from_name(kind) != KIND_SLAB && !report->document->names_domain)
		what = holders_kind_words(kind);
	else
		what = g_str_equal(what, UNKNOWN) ? "objects" : merged_caches_mark(report, what);
	return document_text(report->document, "%s x%" G_GUINT64_FORMAT " %s", what,
			     site->sums.counters.live, suspects_text(report, site, BY_FUNCTION));
}

static bool is_idle(const struct group *row)
{
	const struct counters *counters = &row->sums.counters;

	return suspect_of(row)->held && suspect_of(row)->steady_rate <= 0 &&
	       (suspect_of(row)->weight < IDLE_BYTES) &&
	       MAX(counters->growth, counters->explained) <
		       (int64_t)(counters->held_bytes / IDLE_SHARE);
}

static bool site_tells(const struct report *report, const struct suspect *suspect)
{
	const struct group *site = suspect->site;

	return site &&
	       site->sums.counters.growth >=
		       suspect->kind->sums.counters.held_change / TELLING_SHARE &&
	       kind_from_name(suspects_text(report, site, BY_KIND)) ==
		       kind_from_name(suspects_text(report, suspect->kind, BY_KIND));
}

static const char *describe(struct report *report, const struct group *row)
{
	const struct suspect *suspect = suspect_of(row);
	const struct group *site = suspect->site;

	if (suspect->hit_own_limit && !report->options->at &&
	    (double)suspect->kill->oom_kill.kernel_bytes > (double)row->sums.counters.growth)
		return document_text(report->document, "%s at its OOM kill",
				     document_human(report->document,
						    suspect->kill->oom_kill.kernel_bytes,
						    UNIT_BYTES));
	if (is_idle(row))
		return holders_describe(report, suspect->held);
	if (suspect->grown && suspect->steady_rate <= 0 && !site_tells(report, suspect))
		return holders_describe(report, suspect->grown);
	return site && site->sums.counters.live ? describe_site(report, site) : NULL;
}

static void add_top_holders(struct report *report, struct table *table)
{
	if (for_people(report) || report->options->wants_words) {
		table_add_column(table, "top_holder", "TOP HOLDER", UNIT_TEXT)->is_wordy =
			table_find_column(table, metric_growth.name) >= 0;
		for (unsigned int i = 0; i < table->rows->len; i++)
			table_row_add(table->rows->pdata[i],
				      text_cell(describe(report, group_at(table, i))));
		return;
	}
	table_add_column(table, "top_cache", NULL, UNIT_TEXT);
	table_add_column(table, "top_function", NULL, UNIT_TEXT);
	table_add_column(table, "top_live", NULL, UNIT_COUNT);
	for (unsigned int i = 0; i < table->rows->len; i++) {
		const struct group *site = suspect_of(group_at(table, i))->domains_site;
		uint64_t live = site ? site->sums.counters.live : 0;

		table_row_add(table->rows->pdata[i], text_of(report, live ? site : NULL, BY_CACHE));
		table_row_add(table->rows->pdata[i],
			      text_of(report, live ? site : NULL, BY_FUNCTION));
		table_row_add(table->rows->pdata[i], NUMBER_CELL(live));
	}
}

/* These come last, so that a spreadsheet's older columns keep their places. */
static void add_growth_for_programs(const struct report *report, struct table *table)
{
	for (const struct metric *metric = metrics; metric->name; metric++)
		if (metric_is_of_snapshot(metric) && table_find_column(table, metric->name) < 0 &&
		    !query_find_key(report->query, metric->name))
			add_column(table, metric);
	add_column(table, &metric_growth);
	add_column(table, &metric_explained);
	add_column(table, &metric_steady);
	table_add_column(table, "top_kind", NULL, UNIT_TEXT);
	for (unsigned int i = 0; i < table->rows->len; i++) {
		const struct suspect *suspect = suspect_of(group_at(table, i));

		table_row_add(
			table->rows->pdata[i],
			text_of(report, suspect->kind ? suspect->kind : suspect->site, BY_KIND));
	}
	add_column(table, &metric_exited);
}

/* A service that has restarted is one row here, with what its predecessors left. */
static void remark_on_exited(const struct report *report, const struct table *table)
{
	for (unsigned int i = 0; i < table->rows->len; i++) {
		const struct group *group = group_at(table, i);
		uint64_t bytes = suspect_of(group)->exited_bytes;

		if (group->alive &&
		    bytes > MAX(IDLE_BYTES, group->sums.counters.held_bytes / TELLING_SHARE))
			((struct table_row *)table->rows->pdata[i])->remark = document_text(
				report->document, "%s of HELD was left by cgroups that have exited",
				document_human(report->document, bytes, UNIT_BYTES));
	}
}

static GPtrArray *choose_fields(const struct report *report, const struct suspects *suspects)
{
	GPtrArray *fields = report_fields(
		report, report->has_frees ?
				METRICS(METRIC_LIVE_BYTES, METRIC_CHARGED_BYTES, METRIC_BYTES_ALLOC,
					METRIC_FRAG) :
				METRICS(METRIC_BYTES_ALLOC, METRIC_ALLOCS, METRIC_FRAG));

	if (!suspects->tells_growth || report->query->fields->len || report->query->ranking->len ||
	    report->options->audience == FOR_PROGRAMS)
		return fields;
	for (unsigned int i = fields->len; i--;)
		if (metric_is_of_snapshot(fields->pdata[i]) ||
		    (for_people(report) && fields->pdata[i] == &metrics[METRIC_CHARGED_BYTES]))
			g_ptr_array_remove_index(fields, i);
	if (for_people(report)) {
		g_ptr_array_insert(fields, 0, (void *)&metric_growth);
		g_ptr_array_insert(fields, 1, (void *)&metric_explained_share);
		g_ptr_array_insert(fields, 2, (void *)&metrics[METRIC_HELD_BYTES]);
	}
	return fields;
}

struct table *suspect_table_begin(struct report *report, const struct suspects *suspects)
{
	struct table *table = report_table(report, "rows", NULL, report->query->keys,
					   choose_fields(report, suspects));
	int held = table_find_column(table, metrics[METRIC_HELD_BYTES].name);

	if (held >= 0)
		table_column(table, held)->optional = false;
	if (query_frames_growth(report->query) && !suspects->tells_growth)
		document_hint(
			report->document,
			"With %s, growth in page tables, stacks or sockets may be missing here.",
			report_set(report, 0)->catalog->snapshot && report->sets->len == 1 ?
				"one snapshot only" :
				"no snapshots");
	else if (!suspects->tells_growth && !report->query->is_narrowed &&
		 (query_uses(report->query, BY_KIND) || query_uses(report->query, BY_CACHE)) &&
		 catalog_tells_change(report_set(report, 0)->catalog))
		document_hint(
			report->document,
			"This is the trace alone. For the kernel's figures, add --sort=container,held_change.");
	return table;
}

void suspect_table_fill(struct report *report, const struct suspects *suspects, struct table *table,
			unsigned int usual)
{
	const GPtrArray *list = report->query->keys;
	const struct domain *domain =
		catalog_domain(report_set(report, 0)->catalog, report->query->domain);
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	bool by_growth = suspects->tells_growth && for_people(report);

	g_ptr_array_extend(shown, suspects->rows->groups, NULL, NULL);
	if (by_growth && !report->options->limit)
		report_keep_in_sight(shown, report_largest_holder(shown), usual - 1);
	report_add_rows(table, shown, choose_fields(report, suspects), report_limit(report, usual));
	if (domain_has(domain, DOMAIN_IN_MEMORY_STAT) && !by_growth)
		add_memory_stat(report, table, suspects->rows);
	if (list->len == 1 && list->pdata[0] == &keys[BY_CONTAINER])
		add_identity(report, table);
	if (report->has_frees)
		add_top_holders(report, table);
	if (for_people(report)) {
		report_mark_exited(report, table);
		remark_on_exited(report, table);
		table_arrange(table,
			      by_growth ? "container,image" :
					  "container,image,live_bytes,charged_bytes,memory_stat");
	} else if (report->query->wants_growth &&
		   (suspects->tells_growth || report->options->audience == FOR_PROGRAMS)) {
		add_growth_for_programs(report, table);
	}
}
