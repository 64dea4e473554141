/* SPDX-License-Identifier: MIT */
#include "analysis/quirks.h"

#include <fnmatch.h>

bool quirks_is_slab(const struct domain *domain)
{
	return g_str_equal(domain->name, "slab");
}

bool quirks_addresses_are_memory(const struct domain *domain)
{
	return quirks_is_slab(domain) || g_str_equal(domain->name, "page");
}

static bool kernel_is_before(const struct catalog *catalog, uint64_t major, uint64_t minor)
{
	char *rest;
	uint64_t has_major = g_ascii_strtoull(catalog->recording->recording.kernel, &rest, 10);

	return *rest == '.' && (has_major != major ? has_major < major :
						     g_ascii_strtoull(rest + 1, NULL, 10) < minor);
}

enum quirk quirks_of(const struct catalog *catalog, const struct event_type *type,
		     const struct shape *shape)
{
	if (!quirks_is_slab(type->domain))
		return QUIRK_NONE;
	if (shape->kind != KMEM_FREE)
		return shape->kind != KMEM_OTHER &&
				       shape->requested >
					       2 * catalog->recording->recording.page_size &&
				       g_str_has_prefix(type->name, "kmem:kmalloc") ?
			       QUIRK_MAY_REPEAT :
			       QUIRK_NONE;
	if (g_str_equal(type->name, "kvfree_call_rcu"))
		return QUIRK_DEFERRED_FREE;
	if (g_str_equal(type->name, "kmem:kmem_cache_free") && kernel_is_before(catalog, 5, 16))
		return QUIRK_LATE_FREE;
	return QUIRK_NONE;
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
	};

	for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
		if (fnmatch(globs[i], function, 0) == 0)
			return true;
	return false;
}
