/* SPDX-License-Identifier: MIT */
#include "source/scan/memo.h"

/* A memo that is full starts again, which costs time and changes no result. */
#define MAX_RESULTS 100000

void memo_init(struct memo *memo, memo_resolver *resolve, void *data)
{
	*memo = (struct memo){ 0, resolve(0, data), g_hash_table_new(NULL, NULL), resolve, data };
}

void memo_clear(struct memo *memo)
{
	g_hash_table_unref(memo->results);
}

void memo_look_up(struct memo *memo, uint64_t address)
{
	void *key = GSIZE_TO_POINTER(address);
	void *result;

	if (!g_hash_table_lookup_extended(memo->results, key, NULL, &result)) {
		result = memo->resolve(address, memo->data);
		if (g_hash_table_size(memo->results) == MAX_RESULTS)
			g_hash_table_remove_all(memo->results);
		g_hash_table_insert(memo->results, key, result);
	}
	memo->last_address = address;
	memo->last_result = result;
}
