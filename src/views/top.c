/* SPDX-License-Identifier: MIT */
#include "views/top.h"

#include "views/report.h"

static struct cell per_second(const struct sums *sums, uint64_t amount)
{
	return sums->tick_seconds > 0 ? REAL_CELL((double)amount / sums->tick_seconds) : NULL_CELL;
}

static struct cell alloc_rate_value(const struct sums *sums)
{
	return per_second(sums, sums->recent_allocs);
}

static struct cell byte_rate_value(const struct sums *sums)
{
	return per_second(sums, sums->recent_bytes);
}

static const struct metric rates[] = {
	{ "alloc_rate", .heading = "ALLOCS/s", .unit = UNIT_COUNT_RATE, .value = alloc_rate_value },
	{ "byte_rate", .heading = "BYTES/s", .unit = UNIT_BYTE_RATE, .value = byte_rate_value },
};

/* Opening a row leads to the first of these lists whose first key does not divide the screen yet.
 */
static const enum key_id *const ways_down[] = { KEYS(BY_CALLSITE, BY_CACHE), KEYS(BY_STACK) };

void top_state_init(struct top_state *state)
{
	*state = (struct top_state){
		.opened_keys = g_ptr_array_new(),
		.opened_values = g_ptr_array_new_with_free_func(g_free),
		.levels = g_array_new(FALSE, FALSE, sizeof(unsigned int)),
		.sort_column = -1,
		.filter = g_string_new(NULL),
	};
}

void top_state_clear(struct top_state *state)
{
	g_ptr_array_unref(state->opened_keys);
	g_ptr_array_unref(state->opened_values);
	g_array_unref(state->levels);
	g_string_free(state->filter, TRUE);
}

void top_prepare(Query *query)
{
	if (!query->keys->len)
		keys_append(query->keys, KEYS(BY_CONTAINER));
	keys_append(query->details, KEYS(BY_CGROUP, BY_CACHE, BY_STACK));
}

static const enum key_id *way_down(const GPtrArray *used)
{
	for (size_t i = 0; i < G_N_ELEMENTS(ways_down); i++)
		if (!g_ptr_array_find((GPtrArray *)used, &keys[ways_down[i][0]], NULL))
			return ways_down[i];
	return NULL;
}

static char *cell_text(struct cell cell)
{
	GString *text = g_string_new(NULL);

	cell_append(text, cell);
	return g_string_free(text, FALSE);
}

bool top_open(struct top_state *state, const Query *query, const struct table *table,
	      const struct table_row *row)
{
	unsigned int count = 0;

	for (; count < table->columns->len && table_column(table, count)->is_key; count++) {
		g_ptr_array_add(state->opened_keys,
				(void *)query_find_key(query, table_column(table, count)->name));
		g_ptr_array_add(state->opened_values,
				cell_text(((const struct group *)row->source)->values[count]));
	}
	g_array_append_val(state->levels, count);
	if (!way_down(state->opened_keys))
		return !top_close(state);
	g_string_truncate(state->filter, 0);
	return true;
}

bool top_close(struct top_state *state)
{
	unsigned int left;

	if (!state->levels->len)
		return false;
	left = state->opened_keys->len -
	       g_array_index(state->levels, unsigned int, state->levels->len - 1);
	g_array_set_size(state->levels, state->levels->len - 1);
	g_ptr_array_set_size(state->opened_keys, (int)left);
	g_ptr_array_set_size(state->opened_values, (int)left);
	return true;
}

static bool is_in_opened_row(const struct analysis *analysis, const struct bucket *bucket,
			     void *data)
{
	const struct top_state *state = data;

	for (unsigned int i = 0; i < state->opened_keys->len; i++) {
		const struct key *key = state->opened_keys->pdata[i];
		g_autofree char *value =
			cell_text(key->value(key, &analysis->formatter, &bucket->attribution));

		if (!g_str_equal(value, state->opened_values->pdata[i]))
			return false;
	}
	return true;
}

static bool passes_filter(const struct group *group, const char *filter)
{
	for (unsigned int i = 0; i < group->n_values; i++) {
		g_autofree char *value = cell_text(group->values[i]);

		if (strcasestr(value, filter))
			return true;
	}
	return false;
}

static GPtrArray *choose_fields(const struct report *report)
{
	GPtrArray *fields =
		report_fields(report, METRICS(METRIC_LIVE_BYTES, METRIC_LIVE, METRIC_CHARGED_BYTES,
					      METRIC_BYTES_ALLOC, METRIC_FRAG));

	for (unsigned int i = 0; i < G_N_ELEMENTS(rates); i++)
		g_ptr_array_insert(fields, (int)MIN(1 + i, fields->len), (void *)&rates[i]);
	if (report->total->paired)
		g_ptr_array_add(fields, (void *)&metric_series);
	return fields;
}

Document *top_draw(struct top_state *state, struct analysis *analysis, unsigned int limit)
{
	static const struct view_options options = { .audience = FOR_PEOPLE };
	g_autoptr(GPtrArray) analyses = g_ptr_array_new();
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	const GPtrArray *list = analysis->query->keys;
	GPtrArray *fields, *ranking;
	const Grouping *rows;
	struct report report;
	struct table *table;

	g_ptr_array_add(analyses, analysis);
	analysis_infer_labels(analysis);
	report_init(&report, analysis->query, analyses, &options);
	report.request.tick_seconds = state->interval;
	if (state->levels->len) {
		list = report_keys(&report, 0, way_down(state->opened_keys));
		report.request.accept = is_in_opened_row;
		report.request.data = state;
	}
	fields = choose_fields(&report);
	ranking = report_ranking(&report, &metric_certain_bytes);
	state->n_sortable = fields->len - report.total->paired;
	if (state->sort_column >= 0 && state->sort_column < (int)state->n_sortable)
		g_ptr_array_insert(ranking, 0, fields->pdata[state->sort_column]);
	report.document->weight = ranking->pdata[0] == &metric_certain_bytes ?
					  metrics[METRIC_LIVE_BYTES].name :
					  ((const struct metric *)ranking->pdata[0])->name;

	rows = report_group(&report, list, ranking);
	for (unsigned int i = 0; i < rows->groups->len; i++)
		if (passes_filter(rows->groups->pdata[i], state->filter->str))
			g_ptr_array_add(shown, rows->groups->pdata[i]);
	table = report_table(&report, "rows", NULL, list, fields);
	report_add_rows(table, shown, fields, limit);
	report_mark_exited(&report, table);
	for (unsigned int i = 0; i < table->columns->len; i++)
		if (g_str_equal(table_column(table, i)->name, report.document->weight))
			table_column(table, i)->optional = false;
	return report.document;
}

/* Stacks are endless, above all those of interrupts. An idle one hands its counts to its call site.
 */
static bool fold_stack(struct buckets *buckets, const struct bucket *bucket)
{
	struct bucket *twin;
	struct attribution attribution;

	/* Where stacks are the rows, one stays for as long as it may come up again. */
	if (!bucket->attribution.stack ||
	    (query_uses(buckets->query, BY_STACK) &&
	     !g_hash_table_contains(buckets->formatter->catalog->unused_stacks,
				    KEY(bucket->attribution.stack))))
		return false;
	memcpy(&attribution, &bucket->attribution, sizeof(attribution));
	attribution.stack = 0;
	twin = buckets_get(buckets, &attribution);
	counters_add(&twin->counters, &bucket->counters);
	twin->allocs_at_tick += bucket->counters.allocs;
	twin->bytes_at_tick += bucket->counters.bytes_alloc;
	return true;
}

static bool is_dead(const struct analysis *analysis, const struct bucket *bucket, void *buckets)
{
	const struct attribution *attribution = &bucket->attribution;
	uint32_t tid = attribution->tid ? attribution->tid : attribution->pid;
	const struct task *task = tid ? tasks_find(analysis->tasks, tid) : NULL;

	/* What was active in the last interval stays for one more, to be seen. */
	if (bucket->recent_allocs || bucket->counters.allocs != bucket->allocs_at_tick)
		return false;
	return attribution->address || (attribution->cgroup && attribution->cgroup->gone) ||
	       (tid && (!task || task->exited)) || fold_stack(buckets, bucket);
}

void top_prune(struct analysis *analysis)
{
	analysis_prune(analysis, is_dead, &analysis->buckets);
}
