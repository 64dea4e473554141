/* SPDX-License-Identifier: MIT */
#include "ledger/quirks.h"

#include "base/text.h"

static bool kernel_is_before(const struct catalog *catalog, uint64_t major, uint64_t minor)
{
	char *rest;
	uint64_t has_major = g_ascii_strtoull(catalog->recording->recording.kernel, &rest, 10);

	return *rest == '.' && (has_major != major ? has_major < major :
						     g_ascii_strtoull(rest + 1, NULL, 10) < minor);
}

static bool is_kmalloc(const struct event_type *type)
{
	return domain_has(type->domain, DOMAIN_KMALLOC_QUIRKS) &&
	       g_str_has_prefix(type->name, "kmem:kmalloc");
}

static enum quirk large_kmalloc_quirk(const struct catalog *catalog, uint64_t site)
{
	const struct note *symbol = catalog_symbol(catalog, site);

	/* These call __kmalloc_large_node(), which fires the tracepoint, and then fire it again. */
	return !symbol || g_str_has_prefix(symbol->symbol.name, "__kmalloc") ||
			       g_str_has_prefix(symbol->symbol.name, "__kvmalloc") ||
			       g_str_has_prefix(symbol->symbol.name, "__do_kmalloc") ?
		       QUIRK_MAY_REPEAT :
		       QUIRK_MAY_BE_REPEAT;
}

bool quirks_is_first_attempt(const struct catalog *catalog, const struct event_type *type,
			     const struct shape *shape)
{
	return shape->kind == KMEM_FAILURE && is_kmalloc(type) &&
	       gfp_is_first_attempt(&catalog->gfp, shape->gfp, shape->requested,
				    catalog->recording->recording.page_size);
}

enum quirk quirks_of(const struct catalog *catalog, const struct event_type *type,
		     const struct shape *shape)
{
	bool large = shape->requested > 2 * catalog->recording->recording.page_size;

	if (!domain_has(type->domain, DOMAIN_KMALLOC_QUIRKS) || shape->kind == KMEM_OTHER)
		return QUIRK_NONE;
	if (shape->kind != KMEM_FREE)
		return large && is_kmalloc(type) ? large_kmalloc_quirk(catalog, shape->site) :
						   QUIRK_NONE;
	/* The sampler forgets an object at its first free, so no second one follows. */
	if (g_str_equal(type->name, "kvfree_call_rcu") && !catalog_is_sampled(catalog))
		return QUIRK_DEFERRED_FREE;
	if (g_str_equal(type->name, "kmem:kmem_cache_free") && kernel_is_before(catalog, 5, 16))
		return QUIRK_LATE_FREE;
	return QUIRK_NONE;
}

bool quirks_is_late_charge(const struct event_type *type, const struct shape *shape)
{
	return shape->kind == KMEM_OTHER && domain_has(type->domain, DOMAIN_KMALLOC_QUIRKS) &&
	       g_str_equal(type->name, "kmem_cache_charge");
}

bool quirks_frees_out_of_sight(const char *function)
{
	static const char *const globs[] = {
		"*timerfd_create*", /* kfree_rcu */
		"mas_*",
		"mt_alloc*", /* maple tree nodes: both ways */
		"ep_insert*",
		"do_epoll_ctl*", /* epoll items: kfree_rcu */
		"__alloc_skb*",
		"*build_skb*",
		"skb_clone*",
		"napi_skb_cache_get*",	  /* skb heads: in bulk */
		"__io_alloc_req_refill*", /* io_uring requests: in bulk */
		NULL,
	};

	return text_matches_any(function, globs);
}
