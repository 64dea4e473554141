/* SPDX-License-Identifier: MIT */
/* Counts the objects of slabs by payer and cache, many slabs at a time. */
#pragma once

#include "source/scan/scan.h"

struct slab {
	const struct slab_cache *cache;
	uint64_t cache_address;
	uint64_t frame;	 /* its first; slabs_describe() does not set it */
	uint64_t vector; /* of payers; 0 if no object in it is charged */
	uint32_t stride; /* in that vector */
	uint32_t objects;
	uint32_t inuse;
};

/* From a copy of its first struct page. False for what is no slab, or no longer one. */
bool slabs_describe(Scan *scan, const uint8_t *page, struct slab *slab);

/* A slab takes a power of two of them. */
static inline uint64_t slabs_frames(const struct slab *slab, uint64_t page_size)
{
	uint64_t beyond_first = ((uint64_t)slab->objects * slab->cache->size - 1) / page_size;

	return beyond_first ? UINT64_C(1) << g_bit_storage(beyond_first) : 1;
}

struct slabs;

/* Counts into @scan, and shows its visitors the objects that they want. */
struct slabs *slabs_new(Scan *scan);
void slabs_free(struct slabs *slabs);

/* @page is a copy of the struct page of a slab's first @frame. */
void slabs_add(struct slabs *slabs, uint64_t frame, const uint8_t *page);

/* Counts the slabs that still wait. */
void slabs_flush(struct slabs *slabs);
