/* SPDX-License-Identifier: MIT */
#include "model/kinds.h"

#include "base/text.h"

#define GLOBS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const char *const *const packet_sites =
	GLOBS("*alloc_skb*", "*build_skb*", "kmalloc_reserve*", "skb_*", "__skb_*", "*pskb_*",
	      "napi_skb_cache_get*", "*page_frag*");

/* Each list has the functions that may be left once the compiler has inlined the others. */
static const struct {
	enum kind kind;
	const char *const *sites;
} page_users[] = {
	{ KIND_SLAB, GLOBS("*slab_page*", "*_slab", "*_slab.*", "*slab_alloc*", "kmem_getpages*",
			   "*kmalloc*") },
	{ KIND_PAGETABLES, GLOBS("*pte_alloc*", "*pmd_alloc*", "*pud_alloc*", "*p4d_alloc*",
				 "*pgd_alloc*", "pagetable_alloc*") },
	{ KIND_PERCPU, GLOBS("pcpu_*") },
	{ KIND_VMALLOC, GLOBS("*vmalloc*", "vm_area_alloc_pages*") },
	{ KIND_STACKS, GLOBS("dup_task_struct*", "alloc_thread_stack*") },
	/* The page cache is not movable for block devices and ramfs. */
	{ KIND_UNTOLD,
	  GLOBS("*filemap_*", "*page_cache_*", "*pagecache_*", "*read_cache_*", "shmem_*") },
};

static bool is_called_by(const struct catalog *catalog, const struct attribution *attribution,
			 const char *const *sites)
{
	const struct note *symbol = catalog_symbol(catalog, attribution->site);

	return symbol && text_matches_any(symbol->symbol.name, sites);
}

bool kinds_is_packet(const struct catalog *catalog, const struct attribution *attribution)
{
	/* A Unix socket's buffers are charged as they are allocated, like any other object. */
	return attribution->charge != KMEM_CHARGE_YES &&
	       is_called_by(catalog, attribution, packet_sites);
}

bool kinds_is_payer_vector(const struct catalog *catalog, const struct attribution *attribution)
{
	return is_called_by(catalog, attribution,
			    GLOBS("alloc_slab_obj_exts*", "memcg_alloc_slab_cgroups*",
				  "memcg_alloc_page_obj_cgroups*"));
}

enum kind kinds_find(const struct catalog *catalog, const struct attribution *attribution)
{
	if (!domain_has(attribution->domain, DOMAIN_EVERY_PAGE))
		return attribution->domain ? attribution->domain->kind : KIND_UNTOLD;
	if (attribution->movable)
		return KIND_UNTOLD;
	for (size_t i = 0; i < G_N_ELEMENTS(page_users); i++)
		if (is_called_by(catalog, attribution, page_users[i].sites))
			return page_users[i].kind;
	return kinds_is_packet(catalog, attribution) ? KIND_SOCK : KIND_PAGES;
}

bool kinds_counts_in_all(const struct catalog *catalog, const struct attribution *attribution)
{
	enum kind kind = kinds_find(catalog, attribution);

	return kind != KIND_UNTOLD &&
	       (kind == attribution->domain->kind || !catalog_domain_of_kind(catalog, kind));
}
