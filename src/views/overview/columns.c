/* SPDX-License-Identifier: MIT */
#include "views/overview/columns.h"

#include "document/human.h"
#include "group/holders.h"
#include "group/snapshot.h"
#include "views/dentries.h"
#include "views/overview/fullness.h"
#include "views/overview/words.h"

#define VALUE(name) \
	static struct cell name(const struct overview *overview, const struct group *row)

VALUE(growth_value)
{
	return overview->report->plan->wants_growth ? metric_value(&metric_growth, &row->sums) :
						      NULL_CELL;
}

/* The trace can see more than the kernel's figure has gained, as older objects are freed too. */
VALUE(explained_value)
{
	const struct counters *counters = &row->sums.counters;

	return overview->tells_growth ?
		       CHANGE_CELL(CLAMP(counters->explained, 0, MAX(counters->growth, 0))) :
		       NULL_CELL;
}

VALUE(explained_share_value)
{
	if (!overview->tells_growth || row->sums.counters.growth <= 0)
		return NULL_CELL;
	return REAL_CELL(100 * cell_real(explained_value(overview, row)) /
			 (double)row->sums.counters.growth);
}

VALUE(steady_value)
{
	return growth_value(overview, row).type == CELL_NULL ?
		       NULL_CELL :
		       REAL_CELL(study_of(row)->steady_rate);
}

VALUE(limit_value)
{
	uint64_t bytes = limits_over(row).own;

	return bytes == NO_LIMIT ? NULL_CELL : NUMBER_CELL(bytes);
}

static struct cell shared_figure(const struct group *row, const char *name)
{
	const struct limit limit = limits_over(row).binding;

	return limit.is_shared ? NUMBER_CELL(row_figure(limit.row, name)) : NULL_CELL;
}

VALUE(shared_limit_value)
{
	return shared_figure(row, "limit");
}

VALUE(shared_used_value)
{
	return shared_figure(row, "used");
}

/* "114 / 128 MiB". Beside growth, only a limit that is nearly reached is worth its room. */
VALUE(use_of_limit_value)
{
	const struct limit limit = limits_over(row).binding;
	struct cell own = limit_value(overview, row);
	Document *document = overview->report->document;
	g_autoptr(GString) text = g_string_new(NULL);

	if (overview->report->has_events && !fullness_is_near(row))
		return NULL_CELL;
	if (!limit.row)
		return text_cell(own.number ? document_text(document, "? / %s",
							    document_bytes(document, own.number)) :
					      NULL);
	human_part(text, (double)row_figure(limit.row, "used"),
		   (double)row_figure(limit.row, "limit"));
	return text_cell(
		document_text(document, "%s%s", text->str, limit.is_shared ? " shared" : ""));
}

VALUE(rise_value)
{
	return metric_value(&metric_rise, &row->sums);
}

VALUE(held_series_value)
{
	return rise_series(study_of(row)->rise);
}

VALUE(exited_value)
{
	return overview_is_by_container(overview->report) ? NUMBER_CELL(!row->alive) : NULL_CELL;
}

VALUE(exited_bytes_value)
{
	return row->sums.known & KNOWN_HELD_BYTES ? NUMBER_CELL(study_of(row)->exited_bytes) :
						    NULL_CELL;
}

VALUE(image_value)
{
	const struct report *report = overview->report;

	return text_cell(overview_is_by_container(report) ? report_text(report, row, BY_IMAGE) :
							    NULL);
}

/* The call site where most is live, or without events the largest holding. */
static const struct group *top_of(const struct overview *overview, const struct group *row)
{
	const struct study *study = study_of(row);

	if (!overview->report->has_events)
		return study->largest;
	return study->site && study->site->sums.counters.live ? study->site : NULL;
}

static const struct group *holder_of(const struct overview *overview, const struct group *row)
{
	return study_of(row)->holder;
}

VALUE(top_kind_value)
{
	const struct group *grown = study_of(row)->kind;

	return text_cell(
		report_text(overview->report, grown ? grown : top_of(overview, row), BY_KIND));
}

VALUE(top_live_value)
{
	const struct group *top = top_of(overview, row);

	return overview->report->has_frees ? NUMBER_CELL(top ? top->sums.counters.live : 0) :
					     NULL_CELL;
}

VALUE(top_held_value)
{
	const struct group *top = top_of(overview, row);

	return top && top->first->attribution.cache ?
		       metric_value(&metrics[METRIC_HELD], &top->sums) :
		       NULL_CELL;
}

VALUE(top_directory_value)
{
	const struct group *dentries = study_of(row)->dentries;

	return text_cell(dentries ? dentries_directory(dentries_top(overview->report, dentries)) :
				    NULL);
}

VALUE(top_holder_pid_value)
{
	return holders_pid(overview->report, study_of(row)->holder);
}

VALUE(description_value)
{
	return text_cell(words_for_row(overview->report, row));
}

/* When people get a column. */
enum occasion {
	ALWAYS,
	BY_GROWTH, /* if that orders the rows */
	WITHOUT_GROWTH,
	WITHOUT_FREES,
	WITH_HISTORY, /* if its rises order the rows */
	WITHOUT_HISTORY,
};

/* Machines get all metrics before these. */
static const struct entry {
	struct column column;
	/* Its value comes from the first of these that it has: */
	struct cell (*value)(const struct overview *overview, const struct group *row);
	const char *usage; /* a figure of PART_USAGE */
	const struct group *(*part)(const struct overview *overview, const struct group *row);
	enum key_id key; /* of that part of the row */
	enum metric_id metric;
	enum occasion occasion;
} entries[] = {
	{ { "rise_bytes", "ROSE BY", UNIT_BYTES }, rise_value, .occasion = WITH_HISTORY },
	{ { "held_series", "OVER TIME", UNIT_SERIES },
	  held_series_value,
	  .occasion = WITH_HISTORY },
	{ { "growth_bytes", "GROWTH", UNIT_BYTES }, growth_value, .occasion = BY_GROWTH },
	{ { "explained", NULL, UNIT_PERCENT, TO_PEOPLE, .optional = true },
	  explained_share_value,
	  .occasion = WITHOUT_HISTORY },
	{ { .heading = "KERNEL" }, .metric = METRIC_HELD_BYTES },
	{ { .optional = true }, .metric = METRIC_RECLAIMABLE_BYTES, .occasion = WITHOUT_GROWTH },
	{ { "use_of_limit", "USED OF LIMIT", UNIT_TEXT, TO_PEOPLE }, use_of_limit_value },
	{ { .optional = true }, .metric = METRIC_LIVE_BYTES, .occasion = WITHOUT_HISTORY },
	{ { .optional = true }, .metric = METRIC_LIVE_BYTES_ERROR, .occasion = WITHOUT_HISTORY },
	{ { .optional = true }, .metric = METRIC_CHARGED_BYTES, .occasion = WITHOUT_GROWTH },
	{ { "memory_stat", "SLAB CHANGE", UNIT_BYTES },
	  study_slab_change,
	  .occasion = WITHOUT_GROWTH },
	{ { .optional = true }, .metric = METRIC_BYTES_ALLOC, .occasion = WITHOUT_HISTORY },
	{ { .optional = true }, .metric = METRIC_ALLOCS, .occasion = WITHOUT_FREES },
	{ { .optional = true }, .metric = METRIC_FRAG, .occasion = WITHOUT_HISTORY },
	{ { .optional = true }, .metric = METRIC_FAILED },
	{ { .optional = true }, .metric = METRIC_EVENTS },
	{ { "image", NULL, UNIT_TEXT, .optional = true }, image_value },
	{ { "description", "MOST OF IT", UNIT_TEXT, .is_wordy = true }, description_value },
	{ { "limit", NULL, UNIT_BYTES, TO_MACHINES }, limit_value },
	{ { "used_bytes", NULL, UNIT_BYTES, TO_MACHINES }, .usage = "used" },
	{ { "anon_bytes", NULL, UNIT_BYTES, TO_MACHINES }, .usage = "anon" },
	{ { "cache_bytes", NULL, UNIT_BYTES, TO_MACHINES }, .usage = "cache" },
	{ { "shmem_bytes", NULL, UNIT_BYTES, TO_MACHINES }, .usage = "shmem" },
	{ { "shared_limit", NULL, UNIT_BYTES, TO_MACHINES }, shared_limit_value },
	{ { "shared_used_bytes", NULL, UNIT_BYTES, TO_MACHINES }, shared_used_value },
	{ { "explained_bytes", NULL, UNIT_BYTES, TO_MACHINES }, explained_value },
	{ { "steady_growth", NULL, UNIT_BYTE_RATE, TO_MACHINES }, steady_value },
	{ { "exited", NULL, UNIT_FLAG, TO_MACHINES }, exited_value },
	{ { "exited_bytes", NULL, UNIT_BYTES, TO_MACHINES }, exited_bytes_value },
	{ { "top_kind", NULL, UNIT_TEXT, TO_MACHINES }, top_kind_value },
	{ { "top_cache", NULL, UNIT_TEXT, TO_MACHINES }, .part = top_of, BY_CACHE },
	{ { "top_function", NULL, UNIT_TEXT, TO_MACHINES }, .part = top_of, BY_FUNCTION },
	{ { "top_live", NULL, UNIT_COUNT, TO_MACHINES }, top_live_value },
	{ { "top_held", NULL, UNIT_COUNT, TO_MACHINES }, top_held_value },
	{ { "top_directory", NULL, UNIT_TEXT, TO_MACHINES }, top_directory_value },
	{ { "top_holder", NULL, UNIT_TEXT, TO_MACHINES }, .part = holder_of, BY_HOLDER },
	{ { "top_holder_pid", NULL, UNIT_ID, TO_MACHINES }, top_holder_pid_value },
	{ { "top_object", NULL, UNIT_TEXT, TO_MACHINES }, .part = holder_of, BY_OBJECT },
};

static struct cell value_of(const struct overview *overview, const struct entry *entry,
			    const struct group *row)
{
	if (entry->value)
		return entry->value(overview, row);
	if (entry->usage)
		return study_of(row)->usage ?
			       NUMBER_CELL(snapshot_figure(study_of(row)->usage, entry->usage)) :
			       NULL_CELL;
	if (entry->part)
		return text_cell(
			report_text(overview->report, entry->part(overview, row), entry->key));
	return metric_value(&metrics[entry->metric], &row->sums);
}

static bool is_for_people(const struct overview *overview, const struct entry *entry,
			  const GPtrArray *rows)
{
	const struct report *report = overview->report;
	const bool occasions[] = { [ALWAYS] = true,
				   [BY_GROWTH] = overview->rank == &metric_growth,
				   [WITHOUT_GROWTH] = !overview->tells_growth,
				   [WITHOUT_FREES] = !report->has_frees,
				   [WITH_HISTORY] = overview->rank == &metric_rise,
				   [WITHOUT_HISTORY] = overview->rank != &metric_rise };

	if (!occasions[entry->occasion] || entry->column.shown_to == TO_MACHINES)
		return false;
	if (!entry->value)
		return report_is_worth_showing(report, &metrics[entry->metric]);
	for (unsigned int i = 0; i < rows->len; i++)
		if (entry->value(overview, rows->pdata[i]).type != CELL_NULL)
			return true;
	return false;
}

static void add_column(const struct overview *overview, const struct entry *entry,
		       struct table *table, const GPtrArray *rows)
{
	const struct metric *metric = &metrics[entry->metric];
	struct column column = entry->column;

	if (!column.name)
		column = (struct column){ metric->name,
					  column.heading ? column.heading : metric->heading,
					  metric->unit,
					  .optional = column.optional && metric != overview->rank };
	if (entry->value == study_slab_change && overview_is_legacy(overview))
		column.heading = "kmem.usage(v1)";
	if (table_find_column(table, column.name) >= 0)
		return;
	g_array_append_val(table->columns, column);
	for (unsigned int i = 0; i < rows->len; i++)
		table_row_add(table->rows->pdata[i], value_of(overview, entry, rows->pdata[i]));
}

void columns_fill(const struct overview *overview, struct table *table, const GPtrArray *rows)
{
	const struct report *report = overview->report;
	bool for_people = report->options->audience == FOR_PEOPLE;
	bool adds_metrics = for_people && !report->query->fields->len;
	const GPtrArray *fields =
		adds_metrics ? report->query->ranking : report_fields(report, NULL);

	report_add_columns(report, table, report->query->keys, fields);
	report_add_rows(table, rows, fields, 0);
	for (const struct entry *entry = entries; entry < entries + G_N_ELEMENTS(entries); entry++)
		if ((entry->column.name || adds_metrics) &&
		    (!for_people || is_for_people(overview, entry, rows)))
			add_column(overview, entry, table, rows);
}
