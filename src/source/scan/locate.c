/* SPDX-License-Identifier: MIT */
#include "source/scan/locate.h"

#include "source/scan/pages.h"
#include "source/scan/slabs.h"

#define LARGEST_STRUCT_PAGE 256
#define LARGEST_ORDER 15

static bool read_page(const Scan *scan, Reader *reader, uint64_t frame, uint8_t *page)
{
	size_t size = scan->target->layout.page.size;

	return size <= LARGEST_STRUCT_PAGE &&
	       reader_copy(reader, scan->target->page_array + frame * size, page, size);
}

static bool is_tail(const Scan *scan, Reader *reader, uint64_t frame)
{
	const struct scan_target *target = scan->target;

	return reader_pointer(reader, target->page_array + frame * target->layout.page.size +
					      target->layout.page.link) &
	       LINK_IS_TAIL;
}

/* Blocks are aligned to their size. Kernels differ in how a later frame points to the first. */
static uint64_t first_frame(const Scan *scan, Reader *reader, uint64_t frame)
{
	for (int order = 0; order < LARGEST_ORDER && is_tail(scan, reader, frame); order++)
		frame &= frame - 1;
	return frame;
}

static struct located in_slab(Scan *scan, Reader *reader, struct located found, const uint8_t *page,
			      uint64_t address)
{
	struct slab slab;
	uint64_t index, slot;

	if (!slabs_describe(scan, page, &slab))
		return (struct located){ 0 };
	index = (address - found.start) / slab.cache->size;
	if (index >= slab.objects)
		return (struct located){ 0 };
	slot = slab.vector + index * slab.stride + scan->target->layout.slab.slot_payer;
	found.payer = payers_of_objcg(scan->payers, slab.vector ? reader_pointer(reader, slot) : 0);
	found.cache = slab.cache;
	found.frames = slabs_frames(&slab, scan->target->page_size);
	found.start += index * slab.cache->size + slab.cache->left_pad;
	found.bytes = payer_object_bytes(found.payer, slab.cache);
	return found;
}

struct located locate(Scan *scan, Reader *reader, uint64_t address)
{
	const struct scan_target *target = scan->target;
	const struct layout *layout = &target->layout;
	struct located found = { .frame = (address - target->direct_map) / target->page_size };
	uint8_t page[LARGEST_STRUCT_PAGE];
	uint64_t count = 1;

	if (!target->direct_map || address < target->direct_map ||
	    found.frame >= scan_target_frames(target))
		return (struct located){ 0 };
	found.frame = first_frame(scan, reader, found.frame);
	found.start = target->direct_map + found.frame * target->page_size;
	if (!read_page(scan, reader, found.frame, page) || page_has(page, layout->page.reserved))
		return (struct located){ 0 };
	if (page_has(page, layout->page.slab))
		return in_slab(scan, reader, found, page, address);
	found.references = load_u32(page + layout->page.refcount);
	if (page_has(page, layout->page.buddy) ||
	    (!page_has(page, layout->page.table) && page_unmarked_use(layout, page) != USE_PLAIN))
		return (struct located){ 0 };
	while (count < 1 << LARGEST_ORDER && is_tail(scan, reader, found.frame + count))
		count *= 2;
	found.payer = page_payer(scan, page);
	found.frames = count;
	found.bytes = count * target->page_size;
	return found;
}

uint64_t locate_contents(const Scan *scan, uint64_t page)
{
	const struct scan_target *target = scan->target;

	if (page < target->page_array || (page - target->page_array) % target->layout.page.size)
		return 0;
	return target->direct_map +
	       (page - target->page_array) / target->layout.page.size * target->page_size;
}
