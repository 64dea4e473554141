/* SPDX-License-Identifier: MIT */
#include "group/snapshot.h"

NOTE_KEY(by_use, "use", host_use.use);

Grouping *snapshot_group(struct report *report, enum note_type type, const GPtrArray *list)
{
	const struct grouping_request usual = report->request;
	Grouping *grouping;

	report->request.domain = NULL;
	report->request.notes = type;
	grouping = report_group(report, list,
				report_metrics(report, METRICS(METRIC_HELD_BYTES, METRIC_HELD)));
	report->request = usual;
	return grouping;
}

static const struct metric *renamed(const struct report *report, enum metric_id id,
				    const char *name)
{
	struct metric *metric = g_memdup2(&metrics[id], sizeof(*metric));

	metric->name = name;
	metric->heading = NULL;
	return document_keep(report->document, metric, g_free);
}

const struct metric *snapshot_bytes(const struct report *report, const char *name)
{
	return renamed(report, METRIC_HELD_BYTES, name);
}

const struct metric *snapshot_count(const struct report *report, const char *name)
{
	return renamed(report, METRIC_HELD, name);
}

struct table *snapshot_table(struct report *report, const char *name, const char *title,
			     const Grouping *grouping, const struct metric *const *fields,
			     unsigned int usual)
{
	GPtrArray *list = report_metrics(report, NULL);
	struct table *table;

	for (; *fields; fields++)
		g_ptr_array_add(list, (void *)*fields);
	table = report_table(report, name, title, grouping->keys, list);
	report_add_rows(table, grouping->groups, list, report_limit(report, usual));
	return table;
}

static bool is_kernels(const struct row_set *set, const struct row *row, const void *data)
{
	return row->attribution.note->host_use.is_kernel;
}

Grouping *snapshot_group_uses(struct report *report, const GPtrArray *list, bool kernel_only)
{
	g_autoptr(GPtrArray) with_use = g_ptr_array_copy((GPtrArray *)list, NULL, NULL);
	Grouping *uses;

	g_ptr_array_add(with_use, (void *)&by_use);
	report->request.accept = kernel_only ? is_kernels : NULL;
	uses = snapshot_group(report, NOTE_HOST_USE, with_use);
	report->request.accept = NULL;
	return uses;
}

void snapshot_add_caches(struct report *report, const GPtrArray *list, unsigned int usual)
{
	g_autoptr(GPtrArray) with_cache = g_ptr_array_copy((GPtrArray *)list, NULL, NULL);

	keys_append(with_cache, KEYS(BY_CACHE));
	snapshot_table(report, "caches", "The largest slab caches, host-wide",
		       snapshot_group(report, NOTE_SLAB_CACHE, with_cache),
		       FIELDS(snapshot_bytes(report, "bytes"), snapshot_count(report, "objects")),
		       usual);
}

static struct counters sum_of(const Grouping *grouping)
{
	struct counters sum = { 0 };

	for (unsigned int i = 0; i < grouping->groups->len; i++)
		counters_add(&sum,
			     &((const struct group *)grouping->groups->pdata[i])->sums.counters);
	return sum;
}

struct counters snapshot_sum(struct report *report, enum note_type type)
{
	return sum_of(snapshot_group(report, type, report_keys(report, 0, NULL)));
}

static void add_warnings(const struct report *report, const struct row_set *set)
{
	const char *prefix =
		report->sets->len > 1 ? document_text(report->document, "%s: ", set->name) : "";
	const GPtrArray *notes = set->snapshot_rows ? set->catalog->snapshot->notes : NULL;

	if (notes && set->catalog->superseded)
		document_warn(
			report->document,
			"%swhat it held is left out, as a later capture of its host tells that",
			prefix);
	if (!notes)
		document_warn(report->document,
			      "%sthe capture has no snapshot, so it cannot tell what is held\n"
			      "Take one with kmem snapshot.",
			      prefix);
	for (unsigned int i = 0; notes && i < notes->len; i++) {
		const struct note *note = notes->pdata[i];

		if (note->type == NOTE_SNAPSHOT_WARNING)
			document_warn(report->document, "%s%s", prefix,
				      note->snapshot_warning.text);
	}
}

static bool names_change(const Query *query)
{
	return g_ptr_array_find(query->ranking, &metrics[METRIC_HELD_CHANGE], NULL) ||
	       g_ptr_array_find(query->fields, &metrics[METRIC_HELD_CHANGE], NULL);
}

/* A recording's snapshots are of its two ends, whatever else the report is of. */
static void warn_of_moments(const struct report *report, const struct row_set *set)
{
	const struct catalog *catalog = set->catalog;
	const Query *query = report->query;

	if (!catalog->first_snapshot)
		document_warn(
			report->document,
			"the recording has no last snapshot, so what is held is of its start");
	else if (query->is_narrowed)
		document_warn(
			report->document,
			"what is held is of the recording's ends, whatever --time and --at say");
	if (catalog->first_snapshot && query_uses(query, BY_CACHE) &&
	    (names_change(query) || report->options->audience != FOR_PEOPLE) &&
	    snapshot_is_scanned(catalog->first_snapshot) != snapshot_is_scanned(catalog->snapshot))
		document_warn(
			report->document,
			"one of the two snapshots lacks the scan, so a cache's held_change is "
			"unknown\nlive_bytes has each cache's growth.");
}

static void warn_of_key(const struct report *report, const struct key *key)
{
	if (key->scope == OF_EVENTS)
		document_warn(report->document,
			      "a snapshot has no %s\nThat takes a recording: kmem record.",
			      key->name);
}

/* Zeroes would say that events were looked for, and that there were none. */
static void describe_lack_of_events(const struct report *report)
{
	static const char *const figures[] = { "domain", "duration", "records",	   "lost",
					       "missed", "late",     "duplicates", "evicted" };
	const Query *query = report->query;

	for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
		document_summarize(report->document, figures[i], UNIT_COUNT, NULL_CELL);
	if (query->is_narrowed)
		document_warn(report->document,
			      "a snapshot is of one moment, so --time does nothing");
	for (unsigned int i = 0; i < query->keys->len; i++)
		warn_of_key(report, query->keys->pdata[i]);
	for (unsigned int i = 0; i < query->filters->len; i++)
		warn_of_key(report, query_filter(query, i)->key);
	for (unsigned int i = 0; i < query->ranking->len + query->fields->len; i++) {
		const struct metric *metric = i < query->ranking->len ?
						      query->ranking->pdata[i] :
						      query->fields->pdata[i - query->ranking->len];

		if (!metric_is_of_snapshot(metric))
			document_warn(
				report->document,
				"a snapshot has no %s\nUse held_bytes, held or reclaimable_bytes.",
				metric->name);
	}
}

void snapshot_require_scan(const struct report *report)
{
	if (document_figure(report->document, "scanned").number)
		return;
	document_summarize(report->document, "complete", UNIT_FLAG, NUMBER_CELL(false));
	document_summarize(report->document, "missing_percent", UNIT_PERCENT, NULL_CELL);
}

void snapshot_summarize(struct report *report)
{
	const GPtrArray *none = report_keys(report, 0, NULL);
	Document *document = report->document;
	bool any_alone = false;
	bool scanned = true;

	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		if (set->snapshot_rows || report->query->wants_snapshot)
			add_warnings(report, set);
		if (set->snapshot_rows && !catalog_is_snapshot_only(set->catalog) && set->name)
			warn_of_moments(report, set);
		any_alone |= catalog_is_snapshot_only(set->catalog);
		scanned &= !set->snapshot_rows || snapshot_is_scanned(set->catalog->snapshot);
	}
	if (!report->has_snapshot)
		return;
	if (report->has_events && any_alone)
		document_warn(
			document,
			"snapshots and recordings are mixed, and rows rank by one of the two\n"
			"Report on each alone, or choose with --sort.");
	if (!report->has_events)
		describe_lack_of_events(report);
	document_summarize(document, "scanned", UNIT_FLAG, NUMBER_CELL(scanned));
	document_summarize(
		document, "mem_total", UNIT_BYTES,
		NUMBER_CELL(sum_of(snapshot_group_uses(report, none, false)).held_bytes));
	document_summarize(document, "kernel_bytes", UNIT_BYTES,
			   NUMBER_CELL(sum_of(snapshot_group_uses(report, none, true)).held_bytes));
}
