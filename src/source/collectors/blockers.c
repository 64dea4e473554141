/* SPDX-License-Identifier: MIT */
/* Which containers keep huge blocks from being free, and what ending each would gain. */
#include "base/units.h"
#include "model/container.h"
#include "source/scan/blocks.h"
#include "source/snapshot/collector.h"

#define MAP_LENGTH 1024
#define MARKED_BLOCKERS 8
/* Repeated snapshots keep only this many. */
#define FEW_BLOCKERS 16

struct blocker {
	const struct payer *payer; /* one of the container's */
	uint64_t blocks;
	uint64_t alone;		 /* the blocks with nobody else's unmovable pages */
	uint64_t with_uncharged; /* those with only uncharged ones beside its own, which may be its
				    own too */
	char mark;
};

struct census {
	const struct blocks *blocks;
	GPtrArray *blockers;
	struct blocker **by_place;
	uint64_t all, free, movable, blocked;
};

static void *begin(Scan *scan)
{
	return scan->request.is_brief ? NULL : blocks_new(scan->target);
}

/* A container ends with all of its cgroups. The caller frees the result. */
static char *container_of(const struct accounts *accounts, const struct payer *payer)
{
	const struct charge *charge = accounts_trusted(accounts, payer->cgroup);
	struct container_path container;
	char *name;

	if (!charge)
		return g_strdup_printf("%p", (void *)payer);
	container_path_parse(charge->path, &container);
	name = g_strconcat(payer->exited && container.kind != CONTAINER_GUEST ? EXITED : "",
			   container.name, NULL);
	container_path_clear(&container);
	return name;
}

static void find_blockers(struct census *census, const struct accounts *accounts)
{
	g_autoptr(GHashTable) by_name =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	const GArray *payers = census->blocks->payers;

	for (unsigned int i = 1; i < payers->len; i++) {
		const struct block_payer *each = &g_array_index(payers, struct block_payer, i);
		char *name = container_of(accounts, each->payer);
		struct blocker *blocker = g_hash_table_lookup(by_name, name);

		if (!blocker)
			g_ptr_array_add(census->blockers, blocker = g_new0(struct blocker, 1));
		if (!blocker->payer || blocker->payer->exited)
			blocker->payer = each->payer;
		blocker->blocks += each->beyond;
		census->by_place[i] = blocker;
		g_hash_table_insert(by_name, name, blocker);
	}
}

static void count_blocked(struct census *census, const struct block *block)
{
	struct blocker *seen[BLOCK_PAYERS] = { NULL };
	size_t count = 0;

	for (size_t i = 0; i < BLOCK_PAYERS && block->payers[i]; i++) {
		struct blocker *blocker = census->by_place[block->payers[i]];

		if (blocker != seen[0] && blocker != seen[1])
			(seen[count++] = blocker)->blocks++;
	}
	census->blocked++;
	if (count == 1 && !block->has_more_payers) {
		seen[0]->with_uncharged++;
		seen[0]->alone += !block->has_uncharged;
	}
}

static void count_blocks(struct census *census)
{
	for (const struct block *block = census->blocks->all;
	     block < census->blocks->all + census->blocks->count; block++) {
		if (!block_could_be_free(block))
			continue;
		census->all++;
		if (block_is_blocked(block))
			count_blocked(census, block);
		else if (block->has_movable)
			census->movable++;
		else
			census->free++;
	}
}

static int most_to_gain_first(const void *left, const void *right)
{
	const struct blocker *a = *(const struct blocker *const *)left;
	const struct blocker *b = *(const struct blocker *const *)right;

	if (a->with_uncharged != b->with_uncharged)
		return a->with_uncharged < b->with_uncharged ? 1 : -1;
	return COMPARE(b->blocks, a->blocks);
}

static char mark_of(const struct census *census, const struct block *block)
{
	char mark = 0;

	if (!block_could_be_free(block))
		return block->is_hugetlb ? BLOCK_HUGETLB : BLOCK_ABSENT;
	if (!block_is_blocked(block))
		return block->has_movable ? BLOCK_MOVABLE : BLOCK_FREE;
	for (size_t i = 0; i < BLOCK_PAYERS && block->payers[i]; i++) {
		char own = census->by_place[block->payers[i]]->mark;

		if (own && (!mark || own < mark))
			mark = own;
	}
	if (mark)
		return mark;
	return block->payers[0] ? BLOCK_OTHERS : BLOCK_UNCHARGED;
}

/* Each character stands for a stretch of blocks, and is the mark that most of them have. */
static char *draw_map(const struct census *census)
{
	uint64_t count = census->blocks->count;
	uint64_t stretch = (count + MAP_LENGTH - 1) / MAP_LENGTH;
	GString *map = g_string_new(NULL);

	for (uint64_t first = 0; first < count; first += stretch) {
		uint64_t votes[CHAR_MAX + 1] = { 0 };
		unsigned char winner = BLOCK_ABSENT;

		for (uint64_t i = first; i < MIN(first + stretch, count); i++) {
			unsigned char mark = mark_of(census, &census->blocks->all[i]);

			winner = ++votes[mark] > votes[winner] ? mark : winner;
		}
		g_string_append_c(map, (char)winner);
	}
	return g_string_free(map, FALSE);
}

/* Movable pages need free memory to be moved to, so no more blocks can be had than that makes. */
static void note_census(const struct census *census, const struct accounts *accounts)
{
	uint64_t block_bytes = census->blocks->frames * census->blocks->page_size;
	uint64_t free_bytes = accounts->scan->bytes[USE_FREE];
	uint64_t most = MAX(free_bytes / block_bytes, census->free);
	uint64_t compactable = MIN(census->movable, most - census->free);
	g_autofree char *map = draw_map(census);
	enum payer_type paid_by;
	uint64_t key;

	for (unsigned int i = 0;
	     i < census->blockers->len && (i < FEW_BLOCKERS || !accounts->few_holders); i++) {
		const struct blocker *blocker = census->blockers->pdata[i];

		if (accounts_identify(accounts, blocker->payer, &key, &paid_by))
			sink_note(accounts->sink,
				  PART_NOTE(PART_BLOCKERS, { accounts->snapshot }, { key },
					    { paid_by }, { blocker->with_uncharged },
					    { MIN(blocker->alone,
						  most - census->free - compactable) },
					    { blocker->blocks }, { blocker->mark }));
	}
	sink_note(accounts->sink, PART_NOTE(PART_BLOCKS, { accounts->snapshot }, { block_bytes },
					    { free_bytes }, { census->free }, { compactable },
					    { census->blocked }, { census->all }, { .text = map }));
}

static void note(void *blocks, struct accounts *accounts)
{
	g_autoptr(GPtrArray) blockers = g_ptr_array_new_with_free_func(g_free);
	g_autofree struct blocker **by_place = NULL;
	struct census census = { blocks, blockers };

	census.by_place = by_place = g_new0(struct blocker *, census.blocks->payers->len);
	find_blockers(&census, accounts);
	count_blocks(&census);
	g_ptr_array_sort(blockers, most_to_gain_first);
	for (unsigned int i = 0; i < MIN(blockers->len, MARKED_BLOCKERS); i++)
		((struct blocker *)blockers->pdata[i])->mark = (char)('A' + i);
	note_census(&census, accounts);
}

const struct collector collector_blockers = {
	{ begin, blocks_add_run, .free = blocks_free, .visit_share = blocks_add_share }, note
};
