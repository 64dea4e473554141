/* SPDX-License-Identifier: MIT */
/* The first screen: who holds memory, and the call sites that hold, allocate and waste the most. */
#include "base/text.h"
#include "ledger/quirks.h"
#include "views/books.h"
#include "views/canvas.h"

/* Lines that are no rows: the header, the headings, the gaps, the warnings and the hints. */
#define FIXED_LINES 15
#define ROOMY_HEIGHT 40

static unsigned int height_of(const struct canvas *canvas)
{
	return CLAMP(canvas->options->height ? canvas->options->height : ROOMY_HEIGHT, 24, 200);
}

static unsigned int sites_per_list(const struct canvas *canvas)
{
	return MIN((height_of(canvas) - FIXED_LINES) / 4, 5);
}

static bool for_people(const struct canvas *canvas)
{
	return canvas->options->audience == FOR_PEOPLE;
}

static struct cell sample_value(const struct canvas *canvas, const struct group *group,
				const char *name)
{
	const struct key *key = key_find(name);
	struct cell cell = key->value(key, &group->analysis->lexicon, &group->sample->origin);

	return cell.text ? text_cell(document_text(canvas->document, "%s", cell.text)) : cell;
}

static void add_identity(const struct canvas *canvas, struct sheet *sheet)
{
	bool any_image = false;

	for (unsigned int i = 0; i < sheet->rows->len; i++)
		any_image |=
			sample_value(canvas, ((struct row *)sheet->rows->pdata[i])->source, "image")
				.text != NULL;
	if (!for_people(canvas))
		sheet_add_column(sheet, "exited", NULL, UNIT_FLAG);
	if (any_image || !for_people(canvas))
		sheet_add_column(sheet, "image", NULL, UNIT_TEXT)->optional = true;
	for (unsigned int i = 0; i < sheet->rows->len; i++) {
		struct row *row = sheet->rows->pdata[i];
		const struct group *group = row->source;

		if (!for_people(canvas))
			row_add(row, NUMBER_CELL(!group->alive));

		if (any_image || !for_people(canvas))
			row_add(row, sample_value(canvas, group, "image"));
	}
}

static void add_books(const struct canvas *canvas, struct sheet *sheet, const Grouping *rows)
{
	g_autofree struct book_entry *entries = books_by_group(canvas->analyses, rows);
	const char *file = NULL;

	for (unsigned int i = 0; i < sheet->rows->len; i++)
		if (entries[i].known)
			file = entries[i].legacy ? "memory.kmem.usage_in_bytes" : "memory.stat";
	document_summarize(canvas->document, "memory_stat_source", UNIT_TEXT, text_cell(file));
	if (!file && for_people(canvas))
		return;
	sheet_add_column(sheet, "memory_stat",
			 file && strstr(file, "kmem") ? "kmem.usage(v1)" : file, UNIT_BYTES);
	for (unsigned int i = 0; i < sheet->rows->len; i++) {
		struct row *row = sheet->rows->pdata[i];
		bool gone = for_people(canvas) && !((const struct group *)row->source)->alive;

		row_add(row, entries[i].known ? CHANGE_CELL(entries[i].change) :
						text_cell(gone ? "gone" : NULL));
	}
}

static void add_top_holders(struct canvas *canvas, struct sheet *sheet, Grouping *rows,
			    const GPtrArray *order)
{
	unsigned int n_keys = rows->keys->len;
	GPtrArray *list = canvas_keys(canvas, n_keys, "");

	g_ptr_array_add(list, (void *)key_find("cache"));
	g_ptr_array_add(list, (void *)key_find("function"));
	grouping_nest(rows, canvas_group(canvas, list, order));
	if (for_people(canvas)) {
		sheet_add_column(sheet, "top_holder", "TOP HOLDER", UNIT_TEXT);
	} else {
		sheet_add_column(sheet, "top_cache", NULL, UNIT_TEXT);
		sheet_add_column(sheet, "top_function", NULL, UNIT_TEXT);
		sheet_add_column(sheet, "top_live", NULL, UNIT_COUNT);
	}
	for (unsigned int i = 0; i < sheet->rows->len; i++) {
		struct row *row = sheet->rows->pdata[i];
		const struct group *top = ((const struct group *)row->source)->children->pdata[0];
		const char *cache = top->values[n_keys].text;
		const char *function = top->values[n_keys + 1].text;
		uint64_t live = counters_live(&top->sums.counters);

		if (!for_people(canvas)) {
			row_add(row, text_cell(live ? cache : NULL));
			row_add(row, text_cell(live ? function : NULL));
			row_add(row, NUMBER_CELL(live));
			continue;
		}
		if (g_str_equal(cache, UNKNOWN))
			cache = "objects";
		row_add(row, live ? text_cell(document_text(canvas->document,
							    "%s x%" G_GUINT64_FORMAT " %s", cache,
							    live, function)) :
				    NULL_CELL);
	}
}

static void add_sites(struct canvas *canvas, const char *name, const char *title,
		      const struct metric *weight, const char *field_names)
{
	GPtrArray *list = canvas_keys(canvas, 0, "callsite");
	GPtrArray *order = canvas_metrics(canvas, field_names);
	GPtrArray *fields = for_people(canvas) ? canvas_metrics(canvas, field_names) :
						 canvas_fields(canvas, "");
	unsigned int limit = for_people(canvas) ? sites_per_list(canvas) : 5;
	const Grouping *sites;
	struct sheet *sheet;

	if (canvas->query->keys->pdata[0] != list->pdata[0])
		g_ptr_array_add(list, canvas->query->keys->pdata[0]);
	g_ptr_array_insert(order, 0, (void *)weight);
	sites = canvas_group(canvas, list, order);
	sheet = canvas_sheet(canvas, name, NULL, list, fields);
	sheet_column(sheet, 0)->heading = title;
	for (unsigned int i = 0; i < MIN(limit, sites->groups->len); i++) {
		const struct group *site = sites->groups->pdata[i];

		if (cell_real(metric_value(order->pdata[1], &site->sums)) > 0)
			canvas_add_row(sheet, site, fields);
	}
}

static void hint_at_domains(const struct canvas *canvas)
{
	const struct catalog *catalog =
		((const struct analysis *)canvas->analyses->pdata[0])->catalog;
	g_autoptr(GString) others = g_string_new(NULL);

	for (size_t i = 0; i < LIMIT_DOMAINS; i++)
		if (catalog->domains[i] &&
		    !g_str_equal(catalog->domains[i]->name, canvas->query->domain))
			g_string_append_printf(others, "%s%s", others->len ? ", " : "",
					       catalog->domains[i]->name);
	if (others->len)
		document_hint(canvas->document, "Also in this capture, for --domain: %s.",
			      others->str);
	else if (g_str_equal(canvas->query->domain, "slab"))
		document_hint(
			canvas->document,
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
	return (key == key_find("cgroup") || key == key_find("container")) && *value == '/' &&
	       depth == query->depth;
}

static void hint_at_next_step(const struct canvas *canvas, const Grouping *rows)
{
	const struct group *first = rows->groups->len ? rows->groups->pdata[0] : NULL;
	const struct key *key = rows->keys->pdata[0];
	const GArray *filters = canvas->query->filters;
	g_autoptr(GString) command = g_string_new(canvas->options->command);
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
	if (is_rolled_up(canvas->query, key, value->str)) {
		g_string_replace(value, "\\", "\\\\", 0);
		append_filter(command, key, false,
			      g_string_append(value, value->len > 1 ? "/*" : "*")->str);
	}
	canvas->document->next_command =
		document_text(canvas->document, "%s --sort=%s%s", command->str,
			      first->sample->origin.site ? "callsite" : "comm",
			      canvas->total->paired ? ",live_bytes" : "");
}

static void draw(struct canvas *canvas)
{
	const GPtrArray *list = canvas->query->keys;
	const struct domain *domain = catalog_domain(
		((struct analysis *)canvas->analyses->pdata[0])->catalog, canvas->query->domain);
	/* A row whose frees go unseen would lead for no good reason. */
	GPtrArray *order = canvas_order(canvas, &metric_certain_bytes);
	GPtrArray *fields = canvas_fields(
		canvas, canvas->total->paired ? "live_bytes,charged_bytes,bytes_alloc,frag" :
						"bytes_alloc,allocs,frag");
	Grouping *rows = canvas_group(canvas, list, order);
	struct sheet *sheet = canvas_sheet(canvas, "rows", NULL, list, fields);

	canvas_add_rows(
		sheet, rows->groups, fields,
		canvas_limit(canvas, height_of(canvas) - FIXED_LINES - 3 * sites_per_list(canvas)));
	if (domain && quirks_is_slab(domain))
		add_books(canvas, sheet, rows);
	if (list->len == 1 && list->pdata[0] == key_find("container"))
		add_identity(canvas, sheet);
	if (for_people(canvas))
		canvas_mark_exited(canvas, sheet);
	if (canvas->total->paired) {
		add_top_holders(canvas, sheet, rows, canvas_order(canvas, &metric_certain_bytes));
		add_sites(canvas, "holding", "HOLDING THE MOST", &metric_certain_bytes,
			  "live_bytes,live");
	}
	if (for_people(canvas))
		sheet_arrange(sheet, "container,image,live_bytes,charged_bytes,memory_stat");
	add_sites(canvas, "allocating", "ALLOCATING THE MOST", metric_find("bytes_alloc"),
		  "bytes_alloc,allocs");
	add_sites(canvas, "wasting", "WASTING THE MOST", metric_find("waste"), "waste,frag");
	hint_at_domains(canvas);
	hint_at_next_step(canvas, rows);
}

const struct view view_overview = { "overview", "container", "cache", false, draw };
