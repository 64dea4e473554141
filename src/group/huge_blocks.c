/* SPDX-License-Identifier: MIT */
#include "group/huge_blocks.h"

#include "group/snapshot.h"
#include "group/things.h"

#define SCARCE_SHARE 2
/* Less free memory than this many blocks, or than one part in this many of all, is no plenty. */
#define FEWEST_BLOCKS 16
#define PLENTY_SHARE 20

struct huge_blocks huge_blocks_of(const struct report *report)
{
	const struct group *all =
		snapshot_group(report, PART_BLOCKS, report_keys(report, 0, NULL), NULL)
			->groups->pdata[0];

	return (struct huge_blocks){ all->first ? row_id(all->first, "block_bytes") : 0,
				     snapshot_figure(all, "free_bytes"),
				     snapshot_figure(all, "free"),
				     snapshot_figure(all, "compactable"),
				     snapshot_figure(all, "blocked"),
				     snapshot_figure(all, "all") };
}

bool huge_blocks_are_scarce(struct huge_blocks blocks)
{
	uint64_t worth = blocks.block_bytes ? blocks.free_bytes / blocks.block_bytes : 0;

	return worth >= MAX(FEWEST_BLOCKS, blocks.all / PLENTY_SHARE) &&
	       blocks.free + blocks.compactable < worth / SCARCE_SHARE;
}

const char *huge_blocks_shortage(const struct report *report, struct huge_blocks blocks)
{
	const struct group *first =
		groups_first(snapshot_group(report, PART_BLOCKERS,
					    report_keys(report, 0, KEYS(BY_CONTAINER)), NULL)
				     ->groups);
	uint64_t count = blocks.free + blocks.compactable;
	Document *document = report->document;
	bool has_culprit = first && snapshot_figure(first, "blocks") > blocks.blocked / 2;

	return document_text(document, "%s would make %s%s%s%s",
			     document_bytes(document, blocks.free_bytes), count ? "only " : "no ",
			     things_counted(document, count, "huge page"),
			     has_culprit ? ", mostly because of " : "",
			     has_culprit ? first->values[0].text : "");
}

void huge_blocks_summarize(Document *document, struct huge_blocks blocks)
{
	if (!blocks.block_bytes)
		return;
	document_summarize(document, "block_bytes", UNIT_BYTES, NUMBER_CELL(blocks.block_bytes));
	document_summarize(document, "free_bytes", UNIT_BYTES, NUMBER_CELL(blocks.free_bytes));
	document_summarize(document, "free_blocks", UNIT_COUNT, NUMBER_CELL(blocks.free));
	document_summarize(document, "compactable_blocks", UNIT_COUNT,
			   NUMBER_CELL(blocks.compactable));
	document_summarize(document, "blocked_blocks", UNIT_COUNT, NUMBER_CELL(blocks.blocked));
}
