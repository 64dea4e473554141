/* SPDX-License-Identifier: MIT */
#include "group/report.h"

#include "base/tables.h"
#include "group/summary.h"
#include "group/user_stacks.h"
#include "model/wall_clock.h"

static GPtrArray *new_list(const struct report *report)
{
	return document_keep(report->document, g_ptr_array_new(),
			     (GDestroyNotify)g_ptr_array_unref);
}

static void append_missing(GPtrArray *list, const GPtrArray *more)
{
	for (unsigned int i = 0; i < more->len; i++)
		list_add_once(list, more->pdata[i]);
}

GPtrArray *report_keys(const struct report *report, unsigned int count, const enum key_id *more)
{
	GPtrArray *list = new_list(report);

	for (unsigned int i = 0; i < MIN(count, report->query->keys->len); i++)
		g_ptr_array_add(list, report->query->keys->pdata[i]);
	keys_append(list, more);
	return list;
}

GPtrArray *report_cgroup_keys(const struct report *report, enum key_id otherwise)
{
	GPtrArray *list = report_keys(report, G_MAXUINT, NULL);

	for (unsigned int i = list->len; i--;)
		if (!key_is_about_cgroup(list->pdata[i]))
			g_ptr_array_remove_index(list, i);
	if (!list->len)
		keys_append(list, KEYS(otherwise));
	return list;
}

GPtrArray *report_metrics(const struct report *report, const enum metric_id *ids)
{
	GPtrArray *list = new_list(report);

	for (; ids && *ids != N_METRICS; ids++)
		g_ptr_array_add(list, (void *)&metrics[*ids]);
	return list;
}

GPtrArray *report_ranking(const struct report *report, const struct metric *preferred)
{
	GPtrArray *ranking = new_list(report);
	const struct counters *total = &report->total->counters;

	append_missing(ranking, report->query->ranking);
	if (!ranking->len && preferred && (report->has_frees || !(preferred->needs & KNOWN_FREES)))
		g_ptr_array_add(ranking, (void *)preferred);
	if (report->has_snapshot &&
	    (report->plan->wants_snapshot || !report->has_events || ranking->len))
		append_missing(ranking, report_metrics(report, METRICS(METRIC_HELD_BYTES)));
	append_missing(ranking,
		       report_metrics(report, total->events && !total->allocs ?
						      METRICS(METRIC_EVENTS) :
						      METRICS(METRIC_BYTES_ALLOC, METRIC_EVENTS)));
	return ranking;
}

bool report_has(const struct report *report, const struct metric *metric)
{
	if (metric == &metrics[METRIC_HELD_CHANGE])
		return report->total->known & KNOWN_CHANGE;
	if (metric == &metrics[METRIC_LIVE_BYTES_ERROR])
		return report->is_sampled;
	if (report->is_sampled && (metric->needs & (KNOWN_PEAK | KNOWN_PAGES)) &&
	    report->options->audience == FOR_PEOPLE)
		return false;
	return metric_is_of_snapshot(metric) ? report->has_snapshot : report->has_events;
}

bool report_is_worth_showing(const struct report *report, const struct metric *metric)
{
	const struct counters *total = &report->total->counters;

	if (metric_is_of_snapshot(metric) || !report_has(report, metric))
		return report_has(report, metric);
	if (metric == &metrics[METRIC_FAILED])
		return total->failed;
	if (metric == &metrics[METRIC_EVENTS])
		return total->events;
	/* Only the slab rounds sizes up, and says of most objects whether they are charged. */
	if (metric == &metrics[METRIC_WASTE] || metric == &metrics[METRIC_FRAG])
		return total->bytes_alloc > total->bytes_req;
	if (metric == &metrics[METRIC_CHARGED_BYTES] && !(report->total->known & KNOWN_CHARGES) &&
	    !total->charged_bytes)
		return false;
	return (report->has_frees || !(metric->needs & KNOWN_FREES)) &&
	       (total->allocs || !total->events);
}

GPtrArray *report_all_metrics(const struct report *report)
{
	GPtrArray *list = new_list(report);

	for (const struct metric *metric = metrics; metric->name; metric++) {
		if (!query_find_key(report->query, metric->name))
			g_ptr_array_add(list, (void *)metric);
	}
	return list;
}

GPtrArray *report_add_error(const struct report *report, GPtrArray *fields)
{
	const struct metric *error = &metrics[METRIC_LIVE_BYTES_ERROR];
	unsigned int index;

	if (report->is_sampled && !g_ptr_array_find(fields, error, NULL) &&
	    g_ptr_array_find(fields, &metrics[METRIC_LIVE_BYTES], &index))
		g_ptr_array_insert(fields, (int)index + 1, (void *)error);
	return fields;
}

GPtrArray *report_fields(const struct report *report, const enum metric_id *usual)
{
	enum audience audience = report->options->audience;
	GPtrArray *fields = new_list(report);
	GPtrArray *candidates;

	if (audience != FOR_PROGRAMS && report->query->fields->len) {
		append_missing(fields, report->query->fields);
		return report_add_error(report, fields);
	}
	if (audience != FOR_PEOPLE) {
		fields = report_all_metrics(report);
		g_ptr_array_add(fields, (void *)&metric_hidden_frees);
		return fields;
	}
	candidates = report_metrics(report, METRICS(METRIC_HELD_BYTES, METRIC_HELD_CHANGE,
						    METRIC_RECLAIMABLE_BYTES, METRIC_HELD));
	append_missing(candidates, report_metrics(report, usual));
	append_missing(candidates, report_metrics(report, METRICS(METRIC_FAILED, METRIC_EVENTS)));
	append_missing(fields, report->query->ranking);
	for (unsigned int i = 0; i < candidates->len; i++)
		if (report_is_worth_showing(report, candidates->pdata[i]))
			list_add_once(fields, candidates->pdata[i]);
	return report_add_error(report, fields);
}

void report_drop_snapshot_fields(const struct report *report, GPtrArray *fields)
{
	for (unsigned int i = fields->len;
	     report->options->audience == FOR_PEOPLE && i-- > report->query->ranking->len;)
		if (metric_is_of_snapshot(fields->pdata[i]))
			g_ptr_array_remove_index(fields, i);
}

static bool wants_pinned(const Query *query, const struct view_options *options)
{
	return query_names_metric(query, METRIC_PINNED_BYTES) ||
	       options->audience == FOR_PROGRAMS ||
	       (options->audience == FOR_SPREADSHEETS && !query->fields->len);
}

struct grouping_request report_request(const struct report *report, const GPtrArray *list,
				       const GPtrArray *ranking)
{
	return (struct grouping_request){ report->query,
					  report->sets,
					  report->query->domain,
					  report->plan->part,
					  list,
					  ranking,
					  wants_pinned(report->query, report->options) };
}

Grouping *report_group_as(const struct report *report, struct grouping_request request)
{
	return document_keep(report->document, grouping_new(request),
			     (GDestroyNotify)grouping_free);
}

Grouping *report_group(const struct report *report, const GPtrArray *list, const GPtrArray *ranking)
{
	return report_group_as(report, report_request(report, list, ranking));
}

const GPtrArray *report_split(const struct report *report, const struct group *group,
			      const enum key_id *more, const GPtrArray *ranking)
{
	const struct grouping_request request = { report->query,
						  report->sets,
						  report->query->domain,
						  NO_PART,
						  report_finer_keys(report, group->grouping->keys,
								    more),
						  ranking,
						  .within = group };

	return report_group_as(report, request)->groups;
}

GPtrArray *report_finer_keys(const struct report *report, const GPtrArray *list,
			     const enum key_id *more)
{
	GPtrArray *finer = new_list(report);

	g_ptr_array_extend(finer, (GPtrArray *)list, NULL, NULL);
	for (; more && *more != N_KEYS; more++)
		g_ptr_array_add(finer, (void *)&keys[*more]);
	return finer;
}

const char *report_text(const struct report *report, const struct group *group, enum key_id id)
{
	const char *text = group ? query_value(report->query, &keys[id], group->set,
					       &group->first->attribution)
					   .text :
				   NULL;

	return text ? document_text(report->document, "%s", text) : NULL;
}

static void explain_filters(const struct report *report)
{
	const struct counters *total = &report->total->counters;
	g_autoptr(GPtrArray) misses = query_explain_misses(report->query);

	for (unsigned int i = 0; i < misses->len; i++)
		document_warn_as(report->document, WARN_OF_WRONG_ANSWER, "%s",
				 (char *)misses->pdata[i]);
	if (!report->query->filters->len || query_filter(report->query, 0)->regex ||
	    total->allocs || total->failed || total->events || total->held_bytes ||
	    total->held_change || total->held)
		return;
	report->document->if_empty = "Nothing passes the filters.";
	if (!misses->len) {
		g_autofree char *reason =
			query_explain_emptiness(report->query, report->has_events);

		document_warn_as(report->document, WARN_OF_WRONG_ANSWER, "%s", reason);
	}
}

/* The holders divide the holdings, which have more figures, unless a filter picks among them. */
static struct grouping_request total_request(const struct report *report)
{
	struct grouping_request request = report_request(report, new_list(report), NULL);

	request.part = PART_HOLDINGS;
	for (unsigned int i = 0; i < report->query->filters->len; i++)
		if (query_filter(report->query, i)->key->scope == OF_HOLDERS)
			request.part = PART_HOLDERS;
	return request;
}

static int oldest_first(const void *left, const void *right)
{
	const struct oom_kill *a = *(const struct oom_kill *const *)left;
	const struct oom_kill *b = *(const struct oom_kill *const *)right;

	return COMPARE(wall_clock_order(a->set->catalog, a->note->oom_kill.time),
		       wall_clock_order(b->set->catalog, b->note->oom_kill.time));
}

void report_init(struct report *report, const Plan *plan, const GPtrArray *sets,
		 const struct view_options *options)
{
	const Query *query = &plan->query;
	const Grouping *whole;

	*report = (struct report){
		.document = document_new(),
		.plan = plan,
		.query = query,
		.sets = sets,
		.options = options,
		.all_recordings = UINT64_MAX,
		.all_snapshots = UINT64_MAX,
	};
	whole = report_group_as(report, total_request(report));
	report->total = &((const struct group *)whole->groups->pdata[0])->sums;
	report->merged_caches = new_list(report);
	report->kills = new_list(report);
	report->by_size = report_metrics(report, METRICS(METRIC_HELD_BYTES, METRIC_HELD));
	report->has_events = report->total->known & KNOWN_ALLOCS;
	for (unsigned int i = 0; i < sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		report->is_sampled |= catalog_is_sampled(set->catalog);
		report->has_history |= plan->wants_history && catalog_has_history(set->catalog);
		report->any_recording |= set->catalog->recording->recording.flags;
		report->all_recordings &= set->catalog->recording->recording.flags;
		report->any_snapshot |= snapshot_flags(set->catalog->snapshot);
		report->all_snapshots &= snapshot_flags(set->catalog->snapshot);
		report->has_snapshot |= row_set_has_snapshot(set);
		for (unsigned int j = 0; j < set->oom_kills->len; j++)
			g_ptr_array_add(report->kills,
					&g_array_index(set->oom_kills, struct oom_kill, j));
	}
	g_ptr_array_sort(report->kills, oldest_first);
	report->has_frees = report->total->known & KNOWN_FREES;
	report->document->weight =
		((const struct metric *)report_ranking(report, NULL)->pdata[0])->name;
	explain_filters(report);
	if (report->has_events && !report_has_stacks(report) &&
	    g_ptr_array_find(query->keys, &keys[BY_SYSCALL], NULL))
		document_warn(
			report->document,
			"no stacks were recorded, so system calls are unknown\nRecord with -g.");
	summary_add_recordings(report->document, sets, query);
	document_summarize(report->document, "sampled", UNIT_FLAG, NUMBER_CELL(report->is_sampled));
	user_stacks_summarize(report);
	summary_add_totals(report->document, report->total);
}

void report_add_columns(const struct report *report, struct table *table, const GPtrArray *list,
			const GPtrArray *fields)
{
	for (unsigned int i = 0; i < list->len; i++) {
		const struct key *key = list->pdata[i];

		table_add_column(table, key->name, NULL, key->unit)->is_key = true;
	}
	for (unsigned int i = 0; fields && i < fields->len; i++) {
		const struct metric *metric = fields->pdata[i];

		table_add_column(table, metric->name, metric->heading, metric->unit)->optional =
			i >= MAX(2, report->query->ranking->len) && !report->query->fields->len &&
			metric->unit != UNIT_SERIES;
	}
}

struct table *report_table(const struct report *report, const char *name, const char *title,
			   const GPtrArray *list, const GPtrArray *fields)
{
	struct table *table = document_add_table(report->document, name, title);

	report_add_columns(report, table, list, fields);
	return table;
}

struct table_row *report_add_row(struct table *table, const struct group *group,
				 const GPtrArray *fields)
{
	struct table_row *row = table_add_row(table);

	for (unsigned int i = 0; i < table->columns->len && table_column(table, i)->is_key; i++)
		table_row_add(row, i < group->n_values ? group->values[i] : text_cell(""));
	for (unsigned int i = 0; fields && i < fields->len; i++)
		table_row_add(row, metric_value(fields->pdata[i], &group->sums));
	row->in_doubt = sums_in_doubt(&group->sums);
	row->source = group;
	return row;
}

void report_add_rows(struct table *table, const GPtrArray *groups, const GPtrArray *fields,
		     unsigned int limit)
{
	unsigned int shown = limit ? MIN(limit, groups->len) : groups->len;

	for (unsigned int i = 0; i < shown; i++)
		report_add_row(table, groups->pdata[i], fields);
	table->omitted += groups->len - shown;
}

void report_mark_exited(const struct report *report, const struct table *table)
{
	const char *key = table_column(table, 0)->name;

	for (unsigned int i = 0; i < table->rows->len; i++) {
		const struct table_row *row = table->rows->pdata[i];
		const struct group *group = row->source;

		if (!group->alive && group->values[0].type == CELL_TEXT &&
		    !g_str_has_suffix(group->values[0].text, EXITED) &&
		    (key == keys[BY_CONTAINER].name || key == keys[BY_CGROUP].name))
			*table_row_cell(row, 0) = text_cell(document_text(
				report->document, "%s" EXITED_MARK, group->values[0].text));
	}
}

unsigned int report_limit(const struct report *report, unsigned int usual)
{
	if (report->options->limit)
		return report->options->limit;
	return report->options->audience == FOR_PEOPLE ? usual : 0;
}

void report_keep_in_sight(GPtrArray *groups, const struct group *group, unsigned int place)
{
	unsigned int index;

	if (g_ptr_array_find(groups, group, &index) && index > place)
		g_ptr_array_insert(groups, (int)place, g_ptr_array_steal_index(groups, index));
}

double report_paid_bytes(const struct group *group, const void *unused)
{
	return group->first->attribution.cgroup ? (double)group->sums.counters.held_bytes : 0;
}

bool report_has_stacks(const struct report *report)
{
	/* A decoder may have asked for stacks without -g. */
	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct catalog *catalog = report_set(report, i)->catalog;

		if (catalog_has(catalog, RECORDING_STACKS) ||
		    (g_hash_table_size(catalog->stacks) &&
		     domain_has(catalog_domain(catalog, report->query->domain), DOMAIN_STACKS)))
			return true;
	}
	return false;
}
