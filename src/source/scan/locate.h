/* SPDX-License-Identifier: MIT */
/* Finds the size and the payer of whatever lies at an address, from its slab or its page. */
#pragma once

#include "source/kernel/reader.h"
#include "source/scan/scan.h"

struct located {
	const struct payer *payer;	/* NULL if it is no kernel memory in the direct map */
	const struct slab_cache *cache; /* NULL outside the slab */
	uint64_t start;
	uint64_t bytes;	     /* as its payer is charged */
	uint64_t frame;	     /* the first of its slab or its block */
	uint64_t frames;     /* how many that has */
	uint32_t references; /* to that block, outside the slab */
};

/* @address may lie anywhere in the object. */
struct located locate(Scan *scan, Reader *reader, uint64_t address);

/* The address of the contents of a struct @page, or 0. */
uint64_t locate_contents(const Scan *scan, uint64_t page);
