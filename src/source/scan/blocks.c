/* SPDX-License-Identifier: MIT */
#include "source/scan/blocks.h"

struct blocks *blocks_new(const struct scan_target *target)
{
	/* A huge page is what one page of page table entries maps. */
	uint64_t frames = target->page_size / sizeof(uint64_t);
	uint64_t count = (scan_target_frames(target) + frames - 1) / frames;
	const struct blocks blocks = {
		target->page_size,
		frames,
		count,
		g_new0(struct block, count),
		g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct block_payer)), 1),
		g_hash_table_new(NULL, NULL)
	};

	return g_memdup2(&blocks, sizeof(blocks));
}

void blocks_free(void *state)
{
	struct blocks *blocks = state;

	g_hash_table_unref(blocks->places);
	g_array_unref(blocks->payers);
	g_free(blocks->all);
	g_free(blocks);
}

/* 0 if there are too many. */
static uint16_t place_of(struct blocks *blocks, const struct payer *payer)
{
	if (payer == blocks->last_payer)
		return blocks->last_place;
	blocks->last_payer = payer;
	blocks->last_place = GPOINTER_TO_UINT(g_hash_table_lookup(blocks->places, payer));
	if (!blocks->last_place && blocks->payers->len <= UINT16_MAX) {
		blocks->last_place = blocks->payers->len;
		g_hash_table_insert(blocks->places, (void *)payer,
				    GUINT_TO_POINTER(blocks->last_place));
		g_array_append_vals(blocks->payers, &(struct block_payer){ payer, 0, UINT64_MAX },
				    1);
	}
	return blocks->last_place;
}

static void add_payer(struct blocks *blocks, uint64_t number, const struct payer *payer)
{
	struct block *block = &blocks->all[number];
	struct block_payer *counted;
	uint16_t place;

	if (!payer->cgroup) {
		block->has_uncharged = true;
		return;
	}
	place = place_of(blocks, payer);
	for (size_t i = 0; place && i < BLOCK_PAYERS; i++) {
		if (!block->payers[i] || block->payers[i] == place) {
			block->payers[i] = place;
			return;
		}
	}
	block->has_more_payers = true;
	counted = &g_array_index(blocks->payers, struct block_payer, place);
	counted->beyond += counted->last != number;
	counted->last = number;
}

void blocks_add_run(void *state, const struct page_run *run)
{
	struct blocks *blocks = state;
	uint64_t end = MIN((run->first + run->bytes / blocks->page_size + blocks->frames - 1) /
				   blocks->frames,
			   blocks->count);

	for (uint64_t number = run->first / blocks->frames; run->bytes && number < end; number++) {
		struct block *block = &blocks->all[number];

		if (run->payer)
			add_payer(blocks, number, run->payer);
		else if (run->use == USE_FREE)
			block->has_free = true;
		else if (run->use == USE_RESERVED)
			block->is_reserved = true;
		else if (run->use == USE_HUGETLB)
			block->is_hugetlb = true;
		else
			block->has_movable = true;
	}
}

void blocks_add_share(void *state, const struct slab_share *share)
{
	struct blocks *blocks = state;

	if (share->frame / blocks->frames < blocks->count)
		add_payer(blocks, share->frame / blocks->frames, share->payer);
}
