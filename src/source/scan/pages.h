/* SPDX-License-Identifier: MIT */
/* What a copy of one struct page says. It is inline, as the scan asks this of every frame. */
#pragma once

#include "source/scan/scan.h"

/* The low bits of three words of a struct page. */
#define LINK_IS_TAIL 0x1
#define MAPPING_IS_ANON 0x1
#define MAPPING_IS_MOVABLE 0x2
#define MEMCG_DATA_FLAGS 0x7

/* The address of the memcg or of the obj_cgroup that pays for @page, or 0. */
static inline uint64_t page_charge(const struct layout *layout, const uint8_t *page)
{
	return load_u64(page + layout->page.memcg_data) & ~(uint64_t)MEMCG_DATA_FLAGS;
}

/* Of a page of the kernel's. */
static inline struct payer *page_payer(const Scan *scan, const uint8_t *page)
{
	const struct layout *layout = &scan->target->layout;
	uint64_t charge = page_has(page, layout->page.charged) ? page_charge(layout, page) : 0;

	return layout->page.charged_to_memcg ? payers_of_memcg(scan->payers, charge) :
					       payers_of_objcg(scan->payers, charge);
}

/* For a page that somebody holds, and that has no mark. */
static inline enum page_use page_unmarked_use(const struct layout *layout, const uint8_t *page)
{
	uint64_t mapping = load_u64(page + layout->page.mapping);
	bool swap_backed = page_has(page, layout->page.swap_backed);

	if (!is_kernel_address(mapping)) {
		if (!page_has(page, layout->page.lru))
			return USE_PLAIN;
		return swap_backed ? USE_ANON : USE_CACHE;
	}
	if (mapping & MAPPING_IS_ANON)
		return USE_ANON;
	/* This told zsmalloc's pages before they had a type. */
	if (mapping & MAPPING_IS_MOVABLE)
		return USE_ZSMALLOC;
	/* Some drivers, and perf, give a page of theirs a mapping once a process touches it. */
	if (!page_has(page, layout->page.lru) && !load_u64(page + layout->page.memcg_data))
		return USE_PLAIN;
	return swap_backed ? USE_SHMEM : USE_CACHE;
}
