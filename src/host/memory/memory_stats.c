/* SPDX-License-Identifier: MIT */
#include "host/memory/memory_stats.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "host/files.h"

#define MAX_ORDERS 32

/* Merged caches are links to one directory. Maps each name to the list of them all. */
static GHashTable *read_aliases(GHashTable *by_target)
{
	GHashTable *by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GDir) dir = g_dir_open("/sys/kernel/slab", 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *path = g_build_filename("/sys/kernel/slab", name, NULL);
		g_autofree char *target = g_file_read_link(path, NULL);
		GPtrArray *names = target ? g_hash_table_lookup(by_target, target) : NULL;

		if (!target)
			continue;
		if (!names) {
			names = g_ptr_array_new_with_free_func(g_free);
			g_hash_table_insert(by_target, g_steal_pointer(&target), names);
		}
		g_ptr_array_add(names, g_strdup(name));
		g_hash_table_insert(by_name, g_strdup(name), names);
	}
	return by_name;
}

static char *other_names(const GPtrArray *names, const char *name)
{
	GString *others = g_string_new(NULL);

	for (unsigned int i = 0; names && i < names->len; i++)
		if (!g_str_equal(names->pdata[i], name))
			g_string_append_printf(others, "%s%s", others->len ? "," : "",
					       (char *)names->pdata[i]);
	return g_string_free(others, FALSE);
}

static void read_slab_caches(enum phase phase, struct sink *sink)
{
	g_auto(GStrv) lines = host_read_lines("/proc/slabinfo");
	g_autoptr(GHashTable) by_target = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
								(GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GHashTable) aliases = read_aliases(by_target);

	for (char **line = lines; *line; line++) {
		uint64_t active, size, pages, slabs;
		g_autofree char *others = NULL;
		char name[128];

		if (sscanf(*line,
			   "%127s %" SCNu64 " %*u %" SCNu64 " %*u %" SCNu64
			   " : tunables %*u %*u %*u : slabdata %*u %" SCNu64,
			   name, &active, &size, &pages, &slabs) != 5)
			continue;
		others = other_names(g_hash_table_lookup(aliases, name), name);
		sink_note(sink, NOTE(NOTE_SLAB_CACHE, slab_cache, phase, active * size,
				     slabs * pages * getpagesize(), size, name, others));
	}
}

/* "Node 0, zone   Normal    216     55 ...", summed over nodes and zones. */
static void read_free_pages(enum phase phase, struct sink *sink)
{
	g_auto(GStrv) lines = host_read_lines("/proc/buddyinfo");
	uint64_t blocks[MAX_ORDERS] = { 0 };
	uint64_t n_orders = 0;

	for (char **line = lines; *line; line++) {
		int start = 0;
		char *at;

		if (sscanf(*line, "Node %*u, zone %*s%n", &start) != 0 || !start)
			continue;
		at = g_strchomp(*line) + start;
		for (n_orders = 0; *at && n_orders < MAX_ORDERS; n_orders++)
			blocks[n_orders] += g_ascii_strtoull(at, &at, 10);
	}
	if (n_orders)
		sink_note(sink, NOTE(NOTE_FREE_PAGES, free_pages, phase, n_orders, blocks));
}

void memory_stats_note_host(enum phase phase, struct sink *sink)
{
	read_slab_caches(phase, sink);
	read_free_pages(phase, sink);
}
