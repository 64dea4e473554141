/* SPDX-License-Identifier: MIT */
#include "views/top.h"

#include "views/canvas.h"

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

/* Opening a row leads to the first of these that the screen is not yet divided by. */
static const char *const ways_down[] = { "callsite", "stack" };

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
		query_name_keys(query, "container", query->keys);
	query_name_keys(query, "cgroup,cache,stack", query->details);
}

static const char *way_down(const GPtrArray *used)
{
	for (size_t i = 0; i < G_N_ELEMENTS(ways_down); i++)
		if (!g_ptr_array_find((GPtrArray *)used, key_find(ways_down[i]), NULL))
			return ways_down[i];
	return NULL;
}

static char *cell_text(struct cell cell)
{
	GString *text = g_string_new(NULL);

	cell_append(text, cell);
	return g_string_free(text, FALSE);
}

bool top_open(struct top_state *state, const Query *query, const struct sheet *sheet,
	      const struct row *row)
{
	unsigned int count = 0;

	for (; count < sheet->columns->len && sheet_column(sheet, count)->is_key; count++) {
		g_ptr_array_add(state->opened_keys,
				(void *)query_find_key(query, sheet_column(sheet, count)->name));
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

static bool is_in_opened_row(const struct analysis *analysis, const struct account *account,
			     void *data)
{
	const struct top_state *state = data;

	for (unsigned int i = 0; i < state->opened_keys->len; i++) {
		const struct key *key = state->opened_keys->pdata[i];
		g_autofree char *value =
			cell_text(key->value(key, &analysis->lexicon, &account->origin));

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

static GPtrArray *choose_fields(const struct canvas *canvas)
{
	GPtrArray *fields = canvas_fields(canvas, "live_bytes,live,charged_bytes,bytes_alloc,frag");

	for (unsigned int i = 0; i < G_N_ELEMENTS(rates); i++)
		g_ptr_array_insert(fields, (int)MIN(1 + i, fields->len), (void *)&rates[i]);
	if (canvas->total->paired)
		g_ptr_array_add(fields, (void *)&metric_series);
	return fields;
}

Document *top_draw(struct top_state *state, struct analysis *analysis, unsigned int limit)
{
	static const struct view_options options = { .audience = FOR_PEOPLE };
	g_autoptr(GPtrArray) analyses = g_ptr_array_new();
	g_autoptr(GPtrArray) shown = g_ptr_array_new();
	const GPtrArray *list = analysis->query->keys;
	GPtrArray *fields, *order;
	const Grouping *rows;
	struct canvas canvas;
	struct sheet *sheet;

	g_ptr_array_add(analyses, analysis);
	analysis_infer_labels(analysis);
	canvas_init(&canvas, analysis->query, analyses, &options);
	canvas.request.tick_seconds = state->interval;
	if (state->levels->len) {
		const char *next = way_down(state->opened_keys);

		list = canvas_keys(&canvas, 0,
				   g_str_equal(next, "callsite") ? "callsite,cache" : next);
		canvas.request.accept = is_in_opened_row;
		canvas.request.data = state;
	}
	fields = choose_fields(&canvas);
	order = canvas_order(&canvas, &metric_certain_bytes);
	state->n_sortable = fields->len - canvas.total->paired;
	if (state->sort_column >= 0 && state->sort_column < (int)state->n_sortable)
		g_ptr_array_insert(order, 0, fields->pdata[state->sort_column]);
	canvas.document->weight = order->pdata[0] == &metric_certain_bytes ?
					  "live_bytes" :
					  ((const struct metric *)order->pdata[0])->name;

	rows = canvas_group(&canvas, list, order);
	for (unsigned int i = 0; i < rows->groups->len; i++)
		if (passes_filter(rows->groups->pdata[i], state->filter->str))
			g_ptr_array_add(shown, rows->groups->pdata[i]);
	sheet = canvas_sheet(&canvas, "rows", NULL, list, fields);
	canvas_add_rows(sheet, shown, fields, limit);
	canvas_mark_exited(&canvas, sheet);
	for (unsigned int i = 0; i < sheet->columns->len; i++)
		if (g_str_equal(sheet_column(sheet, i)->name, canvas.document->weight))
			sheet_column(sheet, i)->optional = false;
	return canvas.document;
}

/* Stacks are endless, above all those of interrupts. An idle one hands its counts to its call site.
 */
static bool fold_stack(struct accounts *accounts, const struct account *account)
{
	struct account *twin;
	struct origin origin;

	/* Where stacks are the rows, one stays for as long as it may come up again. */
	if (!account->origin.stack ||
	    (query_uses(accounts->query, "stack") &&
	     !g_hash_table_contains(accounts->lexicon->catalog->unused_stacks,
				    KEY(account->origin.stack))))
		return false;
	memcpy(&origin, &account->origin, sizeof(origin));
	origin.stack = 0;
	twin = accounts_get(accounts, &origin);
	counters_add(&twin->counters, &account->counters);
	twin->allocs_at_tick += account->counters.allocs;
	twin->bytes_at_tick += account->counters.bytes_alloc;
	return true;
}

static bool is_dead(const struct analysis *analysis, const struct account *account, void *accounts)
{
	const struct origin *origin = &account->origin;
	uint32_t tid = origin->tid ? origin->tid : origin->pid;
	const struct task *task = tid ? tasks_find(analysis->tasks, tid) : NULL;

	/* What was active in the last interval stays for one more, to be seen. */
	if (account->recent_allocs || account->counters.allocs != account->allocs_at_tick)
		return false;
	return origin->address || (origin->cgroup && origin->cgroup->gone) ||
	       (tid && (!task || task->exited)) || fold_stack(accounts, account);
}

void top_prune(struct analysis *analysis)
{
	analysis_prune(analysis, is_dead, &analysis->accounts);
}
