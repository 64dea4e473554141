/* SPDX-License-Identifier: MIT */
/* The ways in which kmem adds things up in GLib's hash tables and arrays. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A table may hold 64-bit numbers in place of pointers. */
#define KEY(number) GSIZE_TO_POINTER(number)

/* The number that @key has, or 0. */
static inline uint64_t table_number(GHashTable *table, const void *key)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(table, key));
}

static inline void table_count(GHashTable *table, const void *key, uint64_t more)
{
	g_hash_table_insert(table, (void *)key, KEY(table_number(table, key) + more));
}

/* Adds @item to @list, unless it is NULL or there already. */
static inline void list_add_once(GPtrArray *list, const void *item)
{
	if (item && !g_ptr_array_find(list, item, NULL))
		g_ptr_array_add(list, (void *)item);
}

/* A table whose values are arrays of pointers. It owns the arrays, and nothing else. */
GHashTable *lists_new(GHashFunc hash, GEqualFunc equal);
void lists_append(GHashTable *lists, const void *key, const void *item);

/* A set of structs, which it owns. They differ in their first two members, of 8 bytes each. */
GHashTable *pairs_new(GDestroyNotify free_struct);

/* The struct with the same pair as @wanted. If there is none, it adds a copy of @wanted. */
#define pairs_get(pairs, wanted) pairs_get_sized(pairs, wanted, sizeof(*(wanted)))
void *pairs_get_sized(GHashTable *pairs, const void *wanted, size_t size);
