/* SPDX-License-Identifier: MIT */
#include "base/tables.h"

#include <string.h>

#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)

GHashTable *lists_new(GHashFunc hash, GEqualFunc equal)
{
	return g_hash_table_new_full(hash, equal, NULL, (GDestroyNotify)g_ptr_array_unref);
}

void lists_append(GHashTable *lists, const void *key, const void *item)
{
	if (!g_hash_table_contains(lists, key))
		g_hash_table_insert(lists, (void *)key, g_ptr_array_new());
	g_ptr_array_add(g_hash_table_lookup(lists, key), (void *)item);
}

static guint pair_hash(const void *data)
{
	uint64_t pair[2];

	memcpy(pair, data, sizeof(pair));
	return (pair[0] * 31 + pair[1]) * HASH_MULTIPLIER >> 32;
}

static gboolean pair_equal(const void *left, const void *right)
{
	return memcmp(left, right, 2 * sizeof(uint64_t)) == 0;
}

GHashTable *pairs_new(GDestroyNotify free_struct)
{
	return g_hash_table_new_full(pair_hash, pair_equal, free_struct, NULL);
}

void *pairs_get_sized(GHashTable *pairs, const void *wanted, size_t size)
{
	void *found = g_hash_table_lookup(pairs, wanted);

	if (!found)
		g_hash_table_add(pairs, found = g_memdup2(wanted, size));
	return found;
}
