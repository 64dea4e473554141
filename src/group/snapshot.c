/* SPDX-License-Identifier: MIT */
#include "group/snapshot.h"

static void *keep_copy(const struct report *report, const void *data, size_t size)
{
	return document_keep(report->document, g_memdup2(data, size), g_free);
}

GPtrArray *snapshot_metrics(const struct report *report, enum part_id part,
			    const char *const *figures)
{
	GPtrArray *list = report_metrics(report, NULL);

	for (; *figures; figures++) {
		const struct metric metric = metric_for_part(part, *figures);

		g_ptr_array_add(list, keep_copy(report, &metric, sizeof(metric)));
	}
	return list;
}

struct grouping_request snapshot_request(const struct report *report, enum part_id part,
					 const GPtrArray *list, const char *const *texts)
{

	GPtrArray *all = report_finer_keys(report, list, NULL);

	for (; texts && *texts; texts++) {
		const struct key key = key_for_part(part, *texts);

		g_ptr_array_add(all, keep_copy(report, &key, sizeof(key)));
	}

	return (struct grouping_request){ report->query, report->sets, NULL,
					  part,		 all,	       report->by_size };
}

Grouping *snapshot_group(const struct report *report, enum part_id part, const GPtrArray *list,
			 const char *const *texts)
{
	return report_group_as(report, snapshot_request(report, part, list, texts));
}

const GPtrArray *snapshot_split(const struct report *report, const struct group *group,
				enum part_id part, const enum key_id *more,
				const char *const *texts)
{
	struct grouping_request request =
		snapshot_request(report, part, group->grouping->keys, texts);

	request.keys = more ? report_finer_keys(report, request.keys, more) : request.keys;
	request.within = group;
	return report_group_as(report, request)->groups;
}

const struct group *snapshot_largest(const struct report *report, const struct group *group,
				     enum part_id part, const enum key_id *more)
{
	return group ? groups_first(snapshot_split(report, group, part, more, NULL)) : NULL;
}

uint64_t snapshot_figure(const struct group *group, const char *name)
{
	return group->first ? group->sums.counters
				      .figures[part_index(group->first->attribution.part, name)] :
			      0;
}

uint64_t snapshot_sum(const struct report *report, enum part_id part, const char *name)
{
	return snapshot_figure(
		snapshot_group(report, part, report_keys(report, 0, NULL), NULL)->groups->pdata[0],
		name);
}

struct table *snapshot_table(const struct report *report, const char *name, const char *title,
			     const Grouping *grouping, const GPtrArray *fields, unsigned int usual)
{
	struct table *table = report_table(report, name, title, grouping->keys, fields);

	report_add_rows(table, grouping->groups, fields, report_limit(report, usual));
	return table;
}

static bool is_kernels(const struct row *row, const void *data)
{
	return row_id(row, "is_kernel");
}

void snapshot_add_caches(const struct report *report, const GPtrArray *list, unsigned int usual)
{
	snapshot_table(report, "caches", "The largest slab caches, host-wide",
		       snapshot_group(report, PART_CACHES,
				      report_finer_keys(report, list, KEYS(BY_CACHE)), NULL),
		       snapshot_metrics(report, PART_CACHES, NAMES("bytes", "objects")), usual);
}

static void add_warnings(const struct report *report, const struct row_set *set)
{
	const char *prefix =
		report->sets->len > 1 ? document_text(report->document, "%s: ", set->name) : "";
	const GPtrArray *notes = row_set_has_snapshot(set) ? set->catalog->snapshot->notes : NULL;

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
	if (notes && report->plan->part == PART_HOLDERS &&
	    !snapshot_has(set->catalog->snapshot, SNAPSHOT_HOLDERS))
		document_warn(report->document,
			      "%sthe snapshot has no holders, so all is " UNEXPLAINED
			      "\nTake a new one with kmem snapshot.",
			      prefix);
	for (unsigned int i = 0; notes && i < notes->len; i++) {
		const struct note *note = notes->pdata[i];

		if (note->type == NOTE_SNAPSHOT_WARNING)
			document_warn(report->document, "%s%s", prefix,
				      note->snapshot_warning.text);
	}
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
	else if (report->plan->is_narrowed)
		document_warn(
			report->document,
			"what is held is of the recording's ends, whatever --time and --at say");
	if (catalog->first_snapshot && query_uses(query, BY_CACHE) &&
	    (query_names_metric(query, METRIC_HELD_CHANGE) ||
	     report->options->audience != FOR_PEOPLE) &&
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
	if (report->plan->is_narrowed)
		document_warn(report->document,
			      "a snapshot is of one moment, so --time does nothing");
	for (unsigned int i = 0; i < query->keys->len; i++)
		warn_of_key(report, query->keys->pdata[i]);
	for (unsigned int i = 0; i < query->filters->len; i++)
		warn_of_key(report, query_filter(query, i)->key);
	for (enum metric_id id = 0; id < N_METRICS; id++)
		if (!metric_is_of_snapshot(&metrics[id]) && query_names_metric(query, id))
			document_warn(
				report->document,
				"a snapshot has no %s\nUse held_bytes, held or reclaimable_bytes.",
				metrics[id].name);
}

void snapshot_require_scan(const struct report *report)
{
	if (document_figure(report->document, "scanned").number)
		return;
	document_summarize(report->document, "complete", UNIT_FLAG, NUMBER_CELL(false));
	document_summarize(report->document, "missing_percent", UNIT_PERCENT, NULL_CELL);
}

static bool is_of_whole_hosts(const struct report *report)
{
	for (unsigned int i = 0; i < report->sets->len; i++)
		if (report_set(report, i)->catalog->selections->len)
			return false;
	return (report->all_snapshots & SNAPSHOT_KNOWS_KEPT) && !report->query->filters->len;
}

void snapshot_summarize(const struct report *report)
{
	struct grouping_request kernels =
		snapshot_request(report, PART_USES, report_keys(report, 0, NULL), NULL);
	Document *document = report->document;
	bool any_alone = false;
	bool scanned = true;

	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);

		if (row_set_has_snapshot(set) || report->plan->wants_snapshot)
			add_warnings(report, set);
		if (row_set_has_snapshot(set) && !catalog_is_snapshot_only(set->catalog) &&
		    set->name)
			warn_of_moments(report, set);
		any_alone |= catalog_is_snapshot_only(set->catalog);
		scanned &=
			!row_set_has_snapshot(set) || snapshot_is_scanned(set->catalog->snapshot);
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
	document_summarize(document, "mem_total", UNIT_BYTES,
			   NUMBER_CELL(snapshot_sum(report, PART_USES, "bytes")));
	/* The host gets back only whole slabs, and so perhaps less than all cgroups together. */
	if (is_of_whole_hosts(report))
		document_summarize(
			document, "reclaimable_bytes", UNIT_BYTES,
			NUMBER_CELL(snapshot_sum(report, PART_HEADER, "reclaimable_bytes")));
	kernels.accept = is_kernels;
	document_summarize(document, "kernel_bytes", UNIT_BYTES,
			   NUMBER_CELL(snapshot_figure(
				   report_group_as(report, kernels)->groups->pdata[0], "bytes")));
}
