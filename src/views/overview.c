/* SPDX-License-Identifier: MIT */
/* The first screen: who holds memory, and the call sites that hold, allocate and waste the most. */
#include "base/text.h"
#include "views/cgroup_change.h"
#include "views/holders.h"
#include "views/merged_caches.h"

/* Lines that are no rows: the header, the headings, the gaps, the warnings and the hints. */
#define FIXED_LINES 15
#define ROOMY_HEIGHT 40

static unsigned int height_of(const struct report *report)
{
	return CLAMP(report->options->height ? report->options->height : ROOMY_HEIGHT, 24, 200);
}

static unsigned int sites_per_list(const struct report *report)
{
	return MIN((height_of(report) - FIXED_LINES) / 4, 5);
}

static bool for_people(const struct report *report)
{
	return report->options->audience == FOR_PEOPLE;
}

static struct cell first_row_value(const struct report *report, const struct group *group,
				   enum key_id id)
{
	struct cell cell =
		query_value(report->query, &keys[id], group->set, &group->first->attribution);

	return cell.text ? text_cell(document_text(report->document, "%s", cell.text)) : cell;
}

static void add_identity(const struct report *report, struct table *table)
{
	bool any_image = false;

	for (unsigned int i = 0; i < table->rows->len; i++)
		any_image |=
			first_row_value(report, ((struct table_row *)table->rows->pdata[i])->source,
					BY_IMAGE)
				.text != NULL;
	if (!for_people(report))
		table_add_column(table, "exited", NULL, UNIT_FLAG);
	if (any_image || !for_people(report))
		table_add_column(table, "image", NULL, UNIT_TEXT)->optional = true;
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
		const struct group *group = row->source;

		if (!for_people(report))
			table_row_add(row, NUMBER_CELL(!group->alive));

		if (any_image || !for_people(report))
			table_row_add(row, first_row_value(report, group, BY_IMAGE));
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
			 file && strstr(file, "kmem") ? "kmem.usage(v1)" : file, UNIT_BYTES);
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
		bool gone = for_people(report) && !((const struct group *)row->source)->alive;

		table_row_add(row, entries[i].known ? CHANGE_CELL(entries[i].change) :
						      text_cell(gone ? "gone" : NULL));
	}
}

static void add_top_holders(struct report *report, struct table *table, Grouping *rows,
			    const GPtrArray *ranking)
{
	unsigned int n_keys = rows->keys->len;
	GPtrArray *list = report_keys(report, n_keys, NULL);

	g_ptr_array_add(list, (void *)&keys[BY_CACHE]);
	g_ptr_array_add(list, (void *)&keys[BY_FUNCTION]);
	grouping_nest(rows, report_group(report, list, ranking));
	if (for_people(report)) {
		table_add_column(table, "top_holder", "TOP HOLDER", UNIT_TEXT);
	} else {
		table_add_column(table, "top_cache", NULL, UNIT_TEXT);
		table_add_column(table, "top_function", NULL, UNIT_TEXT);
		table_add_column(table, "top_live", NULL, UNIT_COUNT);
	}
	for (unsigned int i = 0; i < table->rows->len; i++) {
		struct table_row *row = table->rows->pdata[i];
		const struct group *top = ((const struct group *)row->source)->children->pdata[0];
		const char *cache = top->values[n_keys].text;
		const char *function = top->values[n_keys + 1].text;
		uint64_t live = top->sums.counters.live;

		if (!for_people(report)) {
			table_row_add(row, text_cell(live ? cache : NULL));
			table_row_add(row, text_cell(live ? function : NULL));
			table_row_add(row, NUMBER_CELL(live));
			continue;
		}
		if (live)
			cache = g_str_equal(cache, UNKNOWN) ? "objects" :
							      merged_caches_mark(report, cache);
		table_row_add(row, live ? text_cell(document_text(report->document,
								  "%s x%" G_GUINT64_FORMAT " %s",
								  cache, live, function)) :
					  NULL_CELL);
	}
}

static void add_sites(struct report *report, const char *name, const char *title,
		      const struct metric *weight, const enum metric_id *shown)
{
	GPtrArray *list = report_keys(report, 0, KEYS(BY_CALLSITE));
	GPtrArray *ranking = report_metrics(report, shown);
	GPtrArray *fields =
		for_people(report) ? report_metrics(report, shown) : report_fields(report, NULL);
	unsigned int limit = for_people(report) ? sites_per_list(report) : 5;
	const Grouping *sites;
	struct table *table;

	if (report->query->keys->pdata[0] != list->pdata[0])
		g_ptr_array_add(list, report->query->keys->pdata[0]);
	g_ptr_array_insert(ranking, 0, (void *)weight);
	sites = report_group(report, list, ranking);
	table = report_table(report, name, NULL, list, fields);
	table_column(table, 0)->heading = title;
	for (unsigned int i = 0; i < MIN(limit, sites->groups->len); i++) {
		const struct group *site = sites->groups->pdata[i];

		if (cell_real(metric_value(ranking->pdata[1], &site->sums)) > 0)
			report_add_row(table, site, fields);
	}
}

static void hint_at_domains(const struct report *report)
{
	const struct catalog *catalog = report_set(report, 0)->catalog;
	g_autoptr(GString) others = g_string_new(NULL);

	for (size_t i = 0; i < LIMIT_DOMAINS; i++)
		if (catalog->domains[i] &&
		    !g_str_equal(catalog->domains[i]->name, report->query->domain))
			g_string_append_printf(others, "%s%s", others->len ? ", " : "",
					       catalog->domains[i]->name);
	if (others->len)
		document_hint(report->document, "Also in this capture, for --domain: %s.",
			      others->str);
	else if (!report->document->names_domain)
		document_hint(
			report->document,
			"Slab only: page and percpu memory were not recorded (record -e page,percpu).");
}

static void append_filter(GString *command, const struct key *key, bool negated, const char *glob)
{
	g_autofree char *filter = g_strconcat(key->name, negated ? "!=" : "=", glob, NULL);
	g_autofree char *quoted = text_quote_for_shell(filter);

	g_string_append_printf(command, " --filter %s", quoted);
}

/* Filters see whole paths, so a row that --depth has rolled up also takes one for all below it. */
static bool is_rolled_up(const Query *query, const struct key *key, const char *value)
{
	int depth = 0;

	for (const char *at = value; *at; at++)
		depth += at[0] == '/' && at[1];
	return (key == &keys[BY_CGROUP] || key == &keys[BY_CONTAINER]) && *value == '/' &&
	       depth == query->depth;
}

static void hint_at_next_step(const struct report *report, const Grouping *rows)
{
	const struct group *first = rows->groups->len ? rows->groups->pdata[0] : NULL;
	const struct key *key = rows->keys->pdata[0];
	const GArray *filters = report->query->filters;
	g_autoptr(GString) command = g_string_new(report->options->command);
	g_autoptr(GString) value = g_string_new(NULL);

	if (!first)
		return;
	/* Filters on one key are alternatives, so the user's would widen the new one. */
	for (unsigned int i = 0; i < filters->len; i++) {
		const struct filter *filter = &g_array_index(filters, struct filter, i);

		if (filter->key != key || filter->negated)
			append_filter(command, filter->key, filter->negated, filter->glob);
	}
	cell_append(value, first->values[0]);
	append_filter(command, key, false, value->str);
	if (is_rolled_up(report->query, key, value->str)) {
		g_string_replace(value, "\\", "\\\\", 0);
		append_filter(command, key, false,
			      g_string_append(value, value->len > 1 ? "/*" : "*")->str);
	}
	report->document->next_command =
		document_text(report->document, "%s --sort=%s%s", command->str,
			      first->first->attribution.site ? "callsite" : "comm",
			      report->has_frees ? ",live_bytes" : "");
}

static void draw_events(struct report *report)
{
	const GPtrArray *list = report->query->keys;
	const struct domain *domain =
		catalog_domain(report_set(report, 0)->catalog, report->query->domain);
	/* A row whose frees go unseen would lead for no good reason. */
	GPtrArray *ranking = report_ranking(report, &metric_certain_bytes);
	GPtrArray *fields = report_fields(
		report, report->has_frees ?
				METRICS(METRIC_LIVE_BYTES, METRIC_CHARGED_BYTES, METRIC_BYTES_ALLOC,
					METRIC_FRAG) :
				METRICS(METRIC_BYTES_ALLOC, METRIC_ALLOCS, METRIC_FRAG));
	Grouping *rows = report_group(report, list, ranking);
	struct table *table = report_table(report, "rows", NULL, list, fields);

	report_add_rows(
		table, rows->groups, fields,
		report_limit(report, height_of(report) - FIXED_LINES - 3 * sites_per_list(report)));
	if (domain_has(domain, DOMAIN_IN_MEMORY_STAT))
		add_memory_stat(report, table, rows);
	if (list->len == 1 && list->pdata[0] == &keys[BY_CONTAINER])
		add_identity(report, table);
	if (for_people(report))
		report_mark_exited(report, table);
	if (report->has_frees) {
		add_top_holders(report, table, rows, report_ranking(report, &metric_certain_bytes));
		add_sites(report, "holding", "HOLDING THE MOST", &metric_certain_bytes,
			  METRICS(METRIC_LIVE_BYTES, METRIC_LIVE));
	}
	if (for_people(report))
		table_arrange(table, "container,image,live_bytes,charged_bytes,memory_stat");
	add_sites(report, "allocating", "ALLOCATING THE MOST", &metrics[METRIC_BYTES_ALLOC],
		  METRICS(METRIC_BYTES_ALLOC, METRIC_ALLOCS));
	add_sites(report, "wasting", "WASTING THE MOST", &metrics[METRIC_WASTE],
		  METRICS(METRIC_WASTE, METRIC_FRAG));
	hint_at_domains(report);
	hint_at_next_step(report, rows);
}

static void draw(struct report *report)
{
	report->is_crowded = report->has_events;
	if (report->has_events)
		draw_events(report);
	else
		holders_draw(report);
}

const struct view view_overview = {
	.name = "overview",
	.default_keys = KEYS(BY_CONTAINER),
	.details = KEYS(BY_CACHE),
	.draw = draw,
};
