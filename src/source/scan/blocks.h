/* SPDX-License-Identifier: MIT */
/*
 * What lies in each huge block of physical memory. Compaction can empty a block of user pages, but
 * one page of the kernel's keeps the whole block from ever being a huge page.
 */
#pragma once

#include "source/scan/scan.h"

#define BLOCK_PAYERS 3

struct block {
	uint16_t payers[BLOCK_PAYERS]; /* of its unmovable pages, as places in blocks.payers; 0 is
					  none */
	bool has_more_payers : 1;
	bool has_uncharged : 1; /* unmovable pages that nobody pays for */
	bool has_movable : 1;
	bool has_free : 1;
	bool is_hugetlb : 1;
	bool is_reserved : 1; /* in part */
};

struct block_payer {
	const struct payer *payer;
	uint64_t beyond; /* the blocks in which it is one of the more payers, about */
	uint64_t last;	 /* the last of those */
};

struct blocks {
	uint64_t page_size, frames; /* in a block */
	uint64_t count;
	struct block *all;
	GArray *payers; /* of struct block_payer; the first is unused */
	/* Private. */
	GHashTable *places;
	const struct payer *last_payer;
	uint16_t last_place;
};

struct blocks *blocks_new(const struct scan_target *target);

/* These take that as a scan's visitor does. */
void blocks_free(void *state);
void blocks_add_run(void *state, const struct page_run *run);
void blocks_add_share(void *state, const struct slab_share *share);

static inline bool block_is_blocked(const struct block *block)
{
	return block->payers[0] || block->has_more_payers || block->has_uncharged;
}

/* False for a hole, for reserved memory, and for what is a huge page already. */
static inline bool block_could_be_free(const struct block *block)
{
	return !block->is_reserved && !block->is_hugetlb &&
	       (block->has_free || block->has_movable || block_is_blocked(block));
}
