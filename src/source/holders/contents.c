/* SPDX-License-Identifier: MIT */
/* The data of a deleted file is no kernel memory, but its index and its buffers' heads are. */
#include "source/holders/classes.h"

#define SECTOR_BYTES 512

struct contents {
	struct thing *thing;
	double part;
};

/* These go when the pages are dropped, so they do not count as claimed in their caches. */
static void claim(uint64_t address, void *data)
{
	const struct contents *contents = data;
	const struct walk *walk = contents->thing->walk;
	const struct located found = locate(walk->scan, walk->reader, address);

	if (found.cache)
		thing_claim_bytes(contents->thing, found.payer,
				  contents->part * (double)found.bytes);
}

static void hold_buffers(uint64_t page, void *data)
{
	const struct walk *walk = ((const struct contents *)data)->thing->walk;
	Reader *reader = walk->reader;
	uint64_t first = reader_pointer(reader, page + walk->scan->target->layout.page.order);
	struct chain ring = { first, first };

	if (FIELD(reader, first, buffer_head, b_page) != page)
		return;
	do
		claim(ring.link, data);
	while (chain_advance(reader, &ring, FIELD(reader, ring.link, buffer_head, b_this_page)));
}

void contents_hold(struct thing *thing, uint64_t inode, double part)
{
	Reader *reader = thing->walk->reader;
	uint64_t sectors = (uint32_t)FIELD(reader, inode, inode, i_blocks);

	thing->data_bytes = (uint64_t)(thing->share * part * (double)sectors * SECTOR_BYTES);
	reader_visit_array(
		reader,
		PLACE(reader, FIELD(reader, inode, inode, i_mapping), address_space, i_pages),
		hold_buffers, claim, &(struct contents){ thing, part });
}
