/* SPDX-License-Identifier: MIT */
#include "views/frag/blocks.h"

#include "group/holders.h"
#include "group/huge_blocks.h"
#include "group/snapshot.h"
#include "group/things.h"

static void summarize(Document *document, struct huge_blocks blocks)
{
	const char *verdict = document_text(
		document,
		"%s is free, with %s of %s in one piece. Compaction could make %s more, and %s are blocked by the kernel's pages.",
		document_bytes(document, blocks.free_bytes),
		blocks.free ? things_counted(document, blocks.free, "huge block") : "no huge block",
		document_bytes(document, blocks.block_bytes),
		document_human(document, blocks.compactable, UNIT_COUNT),
		document_human(document, blocks.blocked, UNIT_COUNT));

	g_ptr_array_add(document->preamble, (char *)verdict);
	document_summarize(document, "verdict", UNIT_TEXT, text_cell(verdict));
	huge_blocks_summarize(document, blocks);
}

/* Its largest holder, if that has most of what it pays for. Else NULL. */
static const struct group *main_holder(const struct report *report, const struct group *blocker)
{
	const struct group *all = snapshot_largest(report, blocker, PART_HOLDERS, NULL);
	const struct group *first = groups_first(holders_alike(report, blocker));

	return first && holders_are_named(first) &&
			       first->sums.counters.held_bytes > all->sums.counters.held_bytes / 2 ?
		       first :
		       NULL;
}

static void describe_blocker(const struct report *report, struct table_row *row)
{
	const struct group *cache = snapshot_largest_cache(report, row->source);
	const struct group *holder = main_holder(report, row->source);
	const char *words = report_text(report, cache, BY_KIND);

	if (holder)
		words = holders_sentence(report, holder);
	else if (cache && cache->first->attribution.cache)
		words = things_of_cache(report, cache);
	ADD_CELLS(row, text_cell(report_text(report, cache, BY_KIND)),
		  text_cell(report_text(report, cache, BY_CACHE)), text_cell(words));
}

void blocks_add_blockers(const struct report *report, unsigned int usual)
{
	const struct huge_blocks blocks = huge_blocks_of(report);
	const GPtrArray *list = report_cgroup_keys(report, BY_CONTAINER);
	struct table *table;

	if (!blocks.block_bytes)
		return;
	summarize(report->document, blocks);
	table = report_table(
		report, "blockers",
		"Huge blocks: how many each container is in, and what ending it would gain", list,
		NULL);
	ADD_COLUMNS(table, { "blocks", "IS IN", UNIT_COUNT },
		    { "gain_low", "GAIN FROM", UNIT_COUNT }, { "gain_high", "TO", UNIT_COUNT },
		    { "top_kind", NULL, UNIT_TEXT, TO_MACHINES },
		    { "top_cache", NULL, UNIT_TEXT, TO_MACHINES },
		    { "description", "MOST OF IT", UNIT_TEXT, .is_wordy = true });
	report_add_rows(
		table, snapshot_group(report, PART_BLOCKERS, list, NULL)->groups,
		snapshot_metrics(report, PART_BLOCKERS, NAMES("blocks", "gain_low", "gain_high")),
		report_limit(report, usual));
	for (unsigned int i = 0; i < table->rows->len; i++)
		describe_blocker(report, table->rows->pdata[i]);
}

void blocks_add_sparse_slabs(const struct report *report, unsigned int usual)
{
	struct grouping_request request = snapshot_request(
		report, PART_SPARSE,
		report_finer_keys(report, report_cgroup_keys(report, BY_CONTAINER), KEYS(BY_CACHE)),
		NULL);
	GPtrArray *fields = snapshot_metrics(report, PART_SPARSE, NAMES("slab_bytes", "objects"));
	struct table *table;

	g_ptr_array_add(fields, (void *)&metrics[METRIC_HELD_BYTES]);
	request.ranking = fields;
	table = snapshot_table(report, "sparse_slabs",
			       "Slabs that are mostly empty, and whose few objects keep them",
			       report_group_as(report, request), fields, usual);
	table_column(table, request.keys->len)->heading = "SLABS";
}
