/* SPDX-License-Identifier: MIT */
#include "views/top.h"

#include "group/holders.h"
#include "group/kills.h"
#include "group/snapshot.h"

/* The largest holder is no further down than this, even if it is idle. */
#define HOLDERS_PLACE 2

/* What a group allocated between the last two ticks. */
struct recent {
	uint64_t allocs;
	uint64_t bytes;
	double seconds;
};

static void add_recent(void *own, const struct row *row, const void *state)
{
	struct recent *recent = own;

	recent->allocs += row->recent_allocs;
	recent->bytes += row->recent_bytes;
	recent->seconds = ((const struct top_state *)state)->interval;
}

static const struct own_sums recent_sums = { sizeof(struct recent), add_recent };

static struct cell per_second(uint64_t amount, double seconds)
{
	return seconds > 0 ? REAL_CELL((double)amount / seconds) : NULL_CELL;
}

static struct cell alloc_rate_value(const struct sums *sums)
{
	const struct recent *recent = sums->own;

	return per_second(recent->allocs, recent->seconds);
}

static struct cell byte_rate_value(const struct sums *sums)
{
	const struct recent *recent = sums->own;

	return per_second(recent->bytes, recent->seconds);
}

static const struct metric rates[] = {
	{ "alloc_rate", .heading = "ALLOCS/s", .unit = UNIT_COUNT_RATE, .value = alloc_rate_value },
	{ "byte_rate", .heading = "BYTES/s", .unit = UNIT_BYTE_RATE, .value = byte_rate_value },
};

/* Opening a row groups it by the first of these lists that is not in use yet. */
static const enum key_id *const ways_down[] = { KEYS(BY_CALLSITE, BY_CACHE), KEYS(BY_STACK) };

void top_state_init(struct top_state *state, const Query *query)
{
	*state = (struct top_state){
		.query = query,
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

static bool can_open(const struct top_state *state, bool by_holder)
{
	for (unsigned int i = 0; by_holder && i < state->opened_keys->len; i++)
		if (!key_is_about_cgroup(state->opened_keys->pdata[i]))
			return false;
	return by_holder || way_down(state->opened_keys);
}

bool top_open(struct top_state *state, const struct table *table, const struct table_row *row,
	      bool by_holder)
{
	const struct group *group = row->source;
	const struct cgroup *cgroup = group->first->attribution.cgroup;
	unsigned int count = 0;

	if (state->shows_holders)
		return false;
	for (; count < table->columns->len && table_column(table, count)->is_key; count++) {
		g_ptr_array_add(
			state->opened_keys,
			(void *)query_find_key(state->query, table_column(table, count)->name));
		g_ptr_array_add(state->opened_values, cell_text(group->values[count]));
	}
	if (!state->levels->len)
		state->opened_cgroup = cgroup ? cgroup->key : 0;
	g_array_append_val(state->levels, count);
	if (!can_open(state, by_holder))
		return !top_close(state);
	state->shows_holders = by_holder;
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
	state->shows_holders = false;
	return true;
}

/* A container goes by its id until its name has been found, which may be after it was opened. */
static void follow_name(const struct top_state *state, const struct row_set *set)
{
	const struct attribution opened = {
		.cgroup = g_hash_table_lookup(set->catalog->cgroups, KEY(state->opened_cgroup))
	};

	for (unsigned int i = 0; opened.cgroup && i < state->opened_keys->len; i++) {
		const struct key *key = state->opened_keys->pdata[i];

		if (key != &keys[BY_CONTAINER] && key != &keys[BY_POD] && key != &keys[BY_IMAGE])
			continue;
		g_free(state->opened_values->pdata[i]);
		state->opened_values->pdata[i] =
			cell_text(query_value(state->query, key, set, &opened));
	}
}

static bool is_in_opened_row(const struct row *row, const void *data)
{
	const struct top_state *state = data;

	for (unsigned int i = 0; i < state->opened_keys->len; i++) {
		const struct key *key = state->opened_keys->pdata[i];
		g_autofree char *value =
			cell_text(query_value(state->query, key, row->set, &row->attribution));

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

	report_drop_snapshot_fields(report, fields);
	for (unsigned int i = 0; i < G_N_ELEMENTS(rates); i++)
		g_ptr_array_insert(fields, (int)MIN(1 + i, fields->len), (void *)&rates[i]);
	if (report->has_snapshot)
		list_add_once(fields, &metrics[METRIC_HELD_BYTES]);
	if (report->has_frees)
		g_ptr_array_add(fields, (void *)&metric_series);
	return fields;
}

static void draw_holders(const struct report *report)
{
	const struct top_state *state = report->options->top;
	const GPtrArray *fields = report_metrics(report, METRICS(METRIC_HELD_BYTES, METRIC_HELD));
	struct grouping_request request = snapshot_request(
		report, PART_HOLDERS,
		report_keys(report, 0, KEYS(BY_HOLDER, BY_HOLDER_PID, BY_OBJECT)), NULL);
	struct table *table = report_table(report, "rows", NULL, request.keys, fields);
	const GPtrArray *groups;

	request.accept = is_in_opened_row;
	request.data = state;
	groups = report_group_as(report, request)->groups;
	table_add_column(table, "example", NULL, UNIT_TEXT)->is_wordy = true;
	for (unsigned int i = 0; i < groups->len && table->rows->len < report->options->limit; i++)
		if (passes_filter(groups->pdata[i], state->filter->str))
			table_row_add(report_add_row(table, groups->pdata[i], fields),
				      text_cell(holders_example(groups->pdata[i])));
	report->document->weight = metrics[METRIC_HELD_BYTES].name;
	report->document->if_empty = "No snapshot has the holders of this row yet.";
}

static void draw_events(struct report *report)
{
	struct top_state *state = report->options->top;
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	GPtrArray *fields = choose_fields(report);
	GPtrArray *ranking = report_ranking(report, &metric_certain_bytes);
	struct grouping_request request = report_request(report, report->query->keys, ranking);
	const Grouping *rows;
	struct table *table;

	report->document->if_empty = state->interval ? "Nothing to show yet." :
						       "Loading: the first figures take a moment.";
	request.own = &recent_sums;
	request.data = state;
	if (state->levels->len) {
		request.keys = report_keys(report, 0, way_down(state->opened_keys));
		request.accept = is_in_opened_row;
	}
	state->n_sortable = fields->len - report->has_frees;
	if (state->sort_column >= 0 && state->sort_column < (int)state->n_sortable)
		g_ptr_array_insert(ranking, 0, fields->pdata[state->sort_column]);
	report->document->weight = ranking->pdata[0] == &metric_certain_bytes ?
					   metrics[METRIC_LIVE_BYTES].name :
					   ((const struct metric *)ranking->pdata[0])->name;

	rows = report_group_as(report, request);
	for (unsigned int i = 0; i < rows->groups->len; i++)
		if (passes_filter(rows->groups->pdata[i], state->filter->str))
			g_ptr_array_add(shown, rows->groups->pdata[i]);
	if (ranking->pdata[0] == &metric_certain_bytes)
		report_keep_in_sight(shown, groups_highest(shown, report_paid_bytes, NULL),
				     HOLDERS_PLACE);
	table = report_table(report, "rows", NULL, request.keys, fields);
	report_add_rows(table, shown, fields, report->options->limit);
	report_mark_exited(report, table);
	kills_announce(report);
	for (unsigned int i = 0; i < table->columns->len; i++)
		if (g_str_equal(table_column(table, i)->name, report->document->weight) ||
		    table_column(table, i)->name == metrics[METRIC_HELD_BYTES].name)
			table_column(table, i)->optional = false;
}

static void draw(struct report *report)
{
	follow_name(report->options->top, report_set(report, 0));
	if (report->options->top->shows_holders)
		draw_holders(report);
	else
		draw_events(report);
}

const struct view view_top = {
	.name = "top",
	.default_keys = KEYS(BY_CONTAINER),
	.details = KEYS(BY_CGROUP, BY_CACHE, BY_STACK),
	.shows_holders = true,
	.draw = draw,
};
