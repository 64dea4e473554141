/* SPDX-License-Identifier: MIT */
/*
 * The walk over the pages. Of a block of several frames only the first says what it is, so the walk
 * cuts memory into runs: a first frame, and those that follow it without saying anything.
 */
#include "source/scan/page_walk.h"

#include "base/error.h"
#include "source/scan/pages.h"
#include "source/scan/slabs.h"

/* A read fails as a whole at a hole, so none spans more than one page of struct pages. */
#define FRAMES_PER_READ 64
#define READS_AT_ONCE 32
#define FRAMES_AT_ONCE (FRAMES_PER_READ * READS_AT_ONCE)

#define LARGEST_FREE_ORDER 15
#define LARGE_FREE_BLOCK 256
#define SMALLEST_UNSET_BLOCK 512

struct run {
	struct page_run pages;
	uint64_t limit;	 /* blocks are aligned to their size, so it cannot pass this frame */
	uint64_t *tally; /* a further count of bytes that it adds to, or NULL */
};

struct walk {
	const struct scan_target *target;
	Scan *scan;
	struct slabs *slabs;
	struct run run;
	uint64_t skipped; /* the frames of that run if it is free, or else 0 */
	uint64_t next;	  /* the first frame that is in no run yet */
};

/* Where the bytes of a kernel page count for its payer. */
static uint64_t *payer_tally(struct walk *walk, const uint8_t *page, enum page_use use)
{
	const struct layout *layout = &walk->target->layout;
	struct payer *payer = page_payer(walk->scan, page);

	walk->run.pages.payer = payer;
	if (use == USE_PAGETABLES)
		return &payer->pagetable_bytes;
	if (use == USE_PLAIN &&
	    (walk->scan->marks_large_kmallocs || !page_has(page, layout->page.head)))
		return &payer->plain_bytes;
	payer->large.count++;
	return &payer->large.bytes;
}

static void end_run(struct walk *walk)
{
	struct page_run *pages = &walk->run.pages;

	pages->scan = walk->scan;
	pages->bytes = (walk->next - pages->first) * walk->target->page_size;
	walk->scan->bytes[pages->use] += pages->bytes;
	if (walk->run.tally)
		*walk->run.tally += pages->bytes;
	for (const struct scan_visit *visit = walk->scan->visits; visit->visitor; visit++)
		if (visit->visitor->visit_run)
			visit->visitor->visit_run(visit->state, pages);
	walk->run = (struct run){ { USE_RESERVED, walk->next } };
}

/*
 * How many frames are free from @page on if it is free, and no more than 1 if it is not. A kernel
 * may set struct pages up only once it needs their memory, a block at a time. Until then they are
 * zeroes, which no other is.
 */
static uint64_t free_frames(const struct layout *layout, const uint8_t *page)
{
	uint64_t order = load_u64(page + layout->page.order);

	if (page_has(page, layout->page.buddy))
		return order <= LARGEST_FREE_ORDER ? UINT64_C(1) << order : 1;
	if (load_u64(page) || load_u32(page + layout->page.type) ||
	    load_u32(page + layout->page.refcount))
		return 1;
	return SMALLEST_UNSET_BLOCK;
}

static void start_run(struct walk *walk, const uint8_t *page, enum page_use use)
{
	const struct layout *layout = &walk->target->layout;
	uint64_t frame = walk->next;
	uint64_t alignment = frame ? frame & -frame : UINT64_C(1) << 32;

	end_run(walk);
	walk->run = (struct run){ { use, frame, 0, page_charge(layout, page),
				    load_u64(page + layout->page.mapping) },
				  frame + alignment };
	walk->skipped = use == USE_FREE ? MIN(free_frames(layout, page), alignment) : 0;
	walk->next += MAX(walk->skipped, 1);
	if (use == USE_SLAB)
		slabs_add(walk->slabs, frame, page);
	else if (use == USE_LARGE_KMALLOC || use == USE_PAGETABLES || use == USE_PLAIN)
		walk->run.tally = payer_tally(walk, page, use);
}

/* These return N_PAGE_USES if the page has no mark. */

static enum page_use typed_use(const struct layout *layout, const uint8_t *page)
{
	/* Most pages have a count of mappings there, which starts at -1. Types lie below that. */
	if ((int32_t)load_u32(page + layout->page.type) >= -1)
		return N_PAGE_USES;
	if (page_has(page, layout->page.buddy) || page_has(page, layout->page.unaccepted))
		return USE_FREE;
	if (page_has(page, layout->page.table))
		return USE_PAGETABLES;
	if (page_has(page, layout->page.large_kmalloc))
		return USE_LARGE_KMALLOC;
	if (page_has(page, layout->page.offline))
		return USE_BALLOON;
	return page_has(page, layout->page.zsmalloc) ? USE_ZSMALLOC : N_PAGE_USES;
}

static enum page_use marked_use(const struct layout *layout, const uint8_t *page, bool has_next)
{
	if (page_has(page, layout->page.reserved))
		return USE_RESERVED;
	if (page_has(page, layout->page.slab))
		return USE_SLAB;
	if (page_has(page, layout->page.head) && has_next && page_has(page, layout->page.hugetlb))
		return USE_HUGETLB;
	return typed_use(layout, page);
}

/*
 * An unmarked page that nobody holds is a later frame of its block, unless it is on a list. Then it
 * is free, and waits in one of a CPU's own lists.
 */
static void visit(struct walk *walk, const uint8_t *page, bool has_next)
{
	const struct layout *layout = &walk->target->layout;
	uint64_t link = load_u64(page + layout->page.link);
	uint64_t own_link =
		walk->target->page_array + walk->next * layout->page.size + layout->page.link;
	bool fits_run = walk->next < walk->run.limit;
	enum page_use use;

	if ((link & LINK_IS_TAIL) && fits_run) {
		walk->next++;
		return;
	}
	use = marked_use(layout, page, has_next);
	if (use != N_PAGE_USES)
		start_run(walk, page, use);
	else if (load_u32(page + layout->page.refcount))
		start_run(walk, page, page_unmarked_use(layout, page));
	else if (!fits_run || walk->run.pages.use == USE_RESERVED || walk->skipped ||
		 (is_kernel_address(link) && link != own_link))
		start_run(walk, page, USE_FREE);
	else
		walk->next++;
}

static void skip_to(struct walk *walk, uint64_t frame)
{
	end_run(walk);
	walk->skipped = 0;
	walk->next = walk->run.pages.first = MAX(walk->next, frame);
}

/* Visits the frames from walk->next to @end, which are at most FRAMES_AT_ONCE. */
static void walk_frames(struct walk *walk, uint64_t end, uint8_t *pages)
{
	const struct scan_target *target = walk->target;
	size_t size = target->layout.page.size;
	struct kernel_read reads[READS_AT_ONCE];
	uint64_t first = walk->next;
	size_t count = 0;

	for (uint64_t frame = first; frame < end; count++) {
		uint64_t stop = MIN(end, (frame / FRAMES_PER_READ + 1) * FRAMES_PER_READ);

		reads[count] = (struct kernel_read){ target->page_array + frame * size,
						     (stop - frame) * size,
						     pages + (frame - first) * size };
		frame = stop;
	}
	target->memory->gather(target->memory, reads, count);
	for (size_t i = 0; i < count; i++) {
		uint64_t stop = (reads[i].address + reads[i].size - target->page_array) / size;

		if (reads[i].failed)
			skip_to(walk, stop);
		while (walk->next < stop)
			visit(walk, pages + (walk->next - first) * size, walk->next + 1 < stop);
	}
}

/* A large free block is mostly followed by more of its size, whose first frames are enough. */
static void skip_free_blocks(struct walk *walk, uint64_t end, uint8_t *pages)
{
	const struct scan_target *target = walk->target;
	size_t size = target->layout.page.size;
	struct kernel_read reads[READS_AT_ONCE];
	uint64_t step = walk->skipped;
	size_t count = 0;

	for (uint64_t frame = walk->next; frame < end && count < READS_AT_ONCE; frame += step) {
		reads[count] = (struct kernel_read){ target->page_array + frame * size, size,
						     pages + count * size };
		count++;
	}
	target->memory->gather(target->memory, reads, count);
	for (size_t i = 0; i < count; i++) {
		if (reads[i].failed || free_frames(&target->layout, reads[i].into) != step) {
			walk->skipped = 1;
			return;
		}
		start_run(walk, reads[i].into, USE_FREE);
		if (walk->skipped != step)
			return;
	}
}

static void take_step(struct walk *walk, uint64_t end, uint8_t *pages)
{
	if (walk->skipped >= LARGE_FREE_BLOCK) {
		skip_free_blocks(walk, end, pages);
		return;
	}
	walk_frames(walk, MIN((walk->next / FRAMES_AT_ONCE + 1) * FRAMES_AT_ONCE, end), pages);
	slabs_flush(walk->slabs);
}

static bool walk_ram(struct walk *walk, scan_progress *progress, void *data)
{
	const struct frame_range *ranges = (const void *)walk->target->ram->data;
	g_autofree uint8_t *pages = g_malloc(FRAMES_AT_ONCE * walk->target->layout.page.size);
	unsigned int n_ranges = walk->target->ram->len;
	uint64_t total = 0;
	uint64_t done = 0;

	for (unsigned int i = 0; i < n_ranges; i++)
		total += ranges[i].end - ranges[i].first;
	for (unsigned int i = 0; i < n_ranges; i++) {
		for (skip_to(walk, ranges[i].first); walk->next < ranges[i].end;) {
			if (progress &&
			    !progress((double)(done + walk->next - ranges[i].first) / (double)total,
				      data))
				return false;
			take_step(walk, ranges[i].end, pages);
		}
		done += ranges[i].end - ranges[i].first;
	}
	end_run(walk);
	return true;
}

Scan *scan_run(const struct scan_target *target, struct scan_request request, GError **error)
{
	g_autoptr(Scan) scan = scan_new(target, request);
	struct walk walk = { target, scan };
	bool is_whole;

	walk.slabs = slabs_new(scan);
	is_whole = walk_ram(&walk, request.progress, request.data);
	slabs_free(walk.slabs);
	if (!is_whole) {
		fail(error, "it was interrupted");
		return NULL;
	}
	for (const struct scan_visit *visit = scan->visits; visit->visitor; visit++)
		if (visit->visitor->finish)
			visit->visitor->finish(visit->state);
	return g_steal_pointer(&scan);
}
