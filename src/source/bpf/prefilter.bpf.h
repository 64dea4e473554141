/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Applies the prefilter. Most frees are then of objects that were never recorded, so each page that
 * has had a recorded object is marked, and only the frees in marked pages pass. Marks are never
 * taken back and may collide, which only lets more frees pass.
 */
#pragma once

#include "sampled.bpf.h"

#define SMALLEST_PAGE_BITS 12

static __always_inline bool has_prefilter(void)
{
	return config.prefilter.n_caches || config.prefilter.n_sites;
}

/* These two are global, so that the verifier follows them once. A @cache of 0 is kmalloc's. */
__noinline int prefilter_has_cache(__u64 cache, __u64 size)
{
	for (__u32 i = 0; i < PREFILTER_ENTRIES && i < config.prefilter.n_caches; i++) {
		const volatile struct prefilter_cache *entry = &config.prefilter.caches[i];
		__u64 name;

		if (size != entry->size)
			continue;
		if (!cache) {
			if (entry->serves_kmalloc)
				return 1;
			continue;
		}
		name = read_u64(read_u64(cache + bpf_core_field_offset(struct kmem_cache, name)));
		/* A read that runs off the name's page gives 0. */
		if (!name || (name & entry->name_mask) == entry->name)
			return 1;
	}
	return 0;
}

__noinline int prefilter_has_site(__u64 site)
{
	for (__u32 i = 0; i < PREFILTER_ENTRIES && i < config.prefilter.n_sites; i++)
		if (site >= config.prefilter.sites[i].first &&
		    site <= config.prefilter.sites[i].last)
			return 1;
	return 0;
}

/* A @site of 0 is not known here. @size counts for kmalloc only. */
static __always_inline bool prefilter_rejects(__u64 site, __u64 cache, __u64 size)
{
	if (config.prefilter.n_sites && site && !prefilter_has_site(site))
		return true;
	return config.prefilter.n_caches &&
	       !prefilter_has_cache(cache,
				    cache ? READ_MEMBER(struct kmem_cache, cache, size) : size);
}

/*
 * Whether the pages of the objects that pass are marked, so that frees on other pages can be
 * dropped. The marks are kept in the table of samples. A sample needs none, as it knows its
 * objects.
 */
static __always_inline bool marks_pages(void)
{
	return has_prefilter() && !config.sampling;
}

static __always_inline void mark_page(__u64 address)
{
	__u64 *mark = filter_count(address >> SMALLEST_PAGE_BITS);

	if (mark && !*mark)
		*mark = 1;
}

static __always_inline bool may_be_recorded(__u64 address)
{
	if (config.sampling)
		return may_be_sampled(address);
	return !marks_pages() || may_be_sampled(address >> SMALLEST_PAGE_BITS);
}
