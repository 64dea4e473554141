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
		document_human(document, blocks.free_bytes, UNIT_BYTES),
		blocks.free ? things_counted(document, blocks.free, "huge block") : "no huge block",
		document_human(document, blocks.block_bytes, UNIT_BYTES),
		document_human(document, blocks.compactable, UNIT_COUNT),
		document_human(document, blocks.blocked, UNIT_COUNT));

	g_ptr_array_add(document->preamble, (char *)verdict);
	document_summarize(document, "verdict", UNIT_TEXT, text_cell(verdict));
	document_summarize(document, "block_bytes", UNIT_BYTES, NUMBER_CELL(blocks.block_bytes));
	document_summarize(document, "free_bytes", UNIT_BYTES, NUMBER_CELL(blocks.free_bytes));
	document_summarize(document, "free_blocks", UNIT_COUNT, NUMBER_CELL(blocks.free));
	document_summarize(document, "compactable_blocks", UNIT_COUNT,
			   NUMBER_CELL(blocks.compactable));
	document_summarize(document, "blocked_blocks", UNIT_COUNT, NUMBER_CELL(blocks.blocked));
}

static const struct group *first_child(const struct group *group)
{
	return group && group->children ? group->children->pdata[0] : NULL;
}

/* Each group has its kinds as children, and those their caches. */
static Grouping *group_holdings(const struct report *report, const GPtrArray *list)
{
	Grouping *payers = snapshot_group(report, PART_HOLDINGS, list, NULL);
	Grouping *kinds = snapshot_group(report, PART_HOLDINGS,
					 report_finer_keys(report, list, KEYS(BY_KIND)), NULL);

	grouping_nest(kinds,
		      snapshot_group(report, PART_HOLDINGS,
				     report_finer_keys(report, list, KEYS(BY_KIND, BY_CACHE)),
				     NULL));
	grouping_nest(payers, kinds);
	return payers;
}

static void add_blocker(const struct report *report, struct table *table,
			const struct group *blocker, const struct group *holdings,
			const struct group *holders)
{
	const struct group *cache = first_child(first_child(holdings));
	const struct group *holder = holders ? holders_top(holders) : NULL;
	struct table_row *row = report_add_row(
		table, blocker,
		snapshot_metrics(report, PART_BLOCKERS, NAMES("blocks", "gain_low", "gain_high")));
	const char *words = report_text(report, cache, BY_KIND);

	if (holder && holder->sums.counters.held_bytes > holders->sums.counters.held_bytes / 2)
		words = holders_sentence(report, holder);
	else if (cache && cache->first->attribution.cache)
		words = things_of_cache(report, cache);
	table_row_add(row, text_cell(report_text(report, cache, BY_KIND)));
	table_row_add(row, text_cell(report_text(report, cache, BY_CACHE)));
	table_row_add(row, text_cell(words));
}

void blocks_add_blockers(const struct report *report, unsigned int usual)
{
	static const struct column columns[] = {
		{ "blocks", "IS IN", UNIT_COUNT },
		{ "gain_low", "GAIN FROM", UNIT_COUNT },
		{ "gain_high", "TO", UNIT_COUNT },
		{ "top_kind", NULL, UNIT_TEXT, TO_MACHINES },
		{ "top_cache", NULL, UNIT_TEXT, TO_MACHINES },
		{ "description", "MOST OF IT", UNIT_TEXT, .is_wordy = true },
	};
	const struct huge_blocks blocks = huge_blocks_of(report);
	const GPtrArray *list = report_cgroup_keys(report, BY_CONTAINER);
	const GPtrArray *blockers = huge_blocks_blockers(report, list)->groups;
	const Grouping *holdings = group_holdings(report, list);
	Grouping *holders = holders_group(report, list);
	unsigned int limit = report_limit(report, usual);
	struct table *table;

	if (!blocks.block_bytes)
		return;
	summarize(report->document, blocks);
	grouping_nest(holders, holders_group_alike(report, list));
	table = report_table(
		report, "blockers",
		"Huge blocks: how many each container is in, and what ending it would gain", list,
		report_metrics(report, NULL));
	g_array_append_vals(table->columns, columns, G_N_ELEMENTS(columns));
	for (unsigned int i = 0; i < blockers->len && (!limit || i < limit); i++) {
		const struct group *blocker = blockers->pdata[i];

		add_blocker(report, table, blocker, grouping_find(holdings, blocker->values),
			    grouping_find(holders, blocker->values));
	}
	table->omitted = blockers->len - table->rows->len;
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
