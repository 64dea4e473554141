/* SPDX-License-Identifier: MIT */
#include "group/things.h"

#include <inttypes.h>

/* The names of caches are patterns. The first that fits counts. */
static const struct {
	const char *cache, *noun;
} nouns[] = {
	{ "anon_vma*", "link between mappings" },
	{ "buffer_head", "buffer head" },
	{ "dentry", "dentry" },
	{ "filp", "open file" },
	{ "kernfs_node_cache", "sysfs or cgroup file" },
	{ CACHE_LARGE_KMALLOC, "large kmalloc" },
	{ "maple_node", "node of mappings" },
	{ "mnt_cache", "mount" },
	{ "net_namespace", "network namespace" },
	{ "nf_conntrack*", "conntrack entry" },
	{ "radix_tree_node", "node of page cache indexes" },
	{ "request_sock_TCP*", "half-open connection" },
	{ "shmem_inode_cache", "tmpfs file" },
	{ "skbuff_*", "packet" },
	{ "sock_inode_cache", "socket" },
	{ "task_struct", "task" },
	{ "TCP*", "tcp socket" },
	{ "tw_sock_TCP*", "connection in TIME_WAIT" },
	{ "UDP*", "udp socket" },
	{ "UNIX*", "unix socket" },
	{ "vm_area_struct", "mapping" },
	{ "*inode*", "inode" },
};

/* In "descriptor in flight", it is the first word that takes the plural. */
static const char *after_head(const char *noun)
{
	static const char *const prepositions[] = { " in ", " of ", " between " };

	for (size_t i = 0; i < G_N_ELEMENTS(prepositions); i++)
		if (strstr(noun, prepositions[i]))
			return strstr(noun, prepositions[i]);
	return strchr(noun, '\0');
}

const char *things_counted(Document *document, uint64_t count, const char *noun)
{
	g_autoptr(GString) text = g_string_new(NULL);
	const char *rest = after_head(noun);

	if (count)
		g_string_printf(text, "%" G_GUINT64_FORMAT " ", count);
	for (gssize at = (gssize)text->len - 4; at > 0; at -= 3)
		g_string_insert_c(text, at, ',');
	g_string_append_len(text, noun, rest - noun);
	if (count != 1 && g_str_has_suffix(text->str, "ry"))
		g_string_append(g_string_truncate(text, text->len - 1), "ies");
	else if (count != 1 && *noun != '[')
		g_string_append(text, g_str_has_suffix(text->str, "ch") ||
						      g_str_has_suffix(text->str, "s") ?
					      "es" :
					      "s");
	return document_text(document, "%s%s", text->str, rest);
}

const char *things_in(Document *document, uint64_t count, const char *noun, const char *place)
{
	return document_text(document, "%s%s%s", things_counted(document, count, noun),
			     place ? ", in " : "", place ? place : "");
}

/* From /proc/slabinfo, or else from the figures, in which a cgroup also pays for a pointer. */
static uint64_t object_size(const struct group *cache)
{

	const struct attribution *holding = &cache->first->attribution;
	const struct note *listed = catalog_cache(cache->set->catalog, holding->cache);
	uint64_t each = cache->sums.counters.held_bytes / MAX(cache->sums.counters.held, 1);

	return listed ? listed->slab_cache.object_size :
			each - MIN(each, holding->cgroup ? sizeof(uint64_t) : 0);
}

const char *things_of_cache(const struct report *report, const struct group *cache)
{
	const char *name = cache->first->attribution.cache;
	Document *document = report->document;
	uint64_t count = cache->sums.counters.held;
	bool is_merged = catalog_aliases(cache->set->catalog, name);

	for (size_t i = 0; !is_merged && i < G_N_ELEMENTS(nouns); i++)
		if (g_pattern_match_simple(nouns[i].cache, name))
			return things_counted(document, count, nouns[i].noun);
	if (*name == '[')
		return things_counted(document, count, "object of small caches");
	return things_counted(
		document, count,
		is_merged || strstr(name, "kmalloc-") ?
			document_text(document, "object of %" PRIu64 " bytes", object_size(cache)) :
			document_text(document, "object of %s", name));
}
