/* SPDX-License-Identifier: MIT */
#include "ledger/objects.h"

#include "base/units.h"

#define FIRST_BITS 12
/*
 * A walk along a chain is a mispredicted branch, so chains are ample for as long as that is cheap.
 */
#define AMPLE_BITS 4
#define MOST_AMPLE_BITS 20
#define BYTES_PER_OBJECT (sizeof(struct object) + sizeof(uint32_t))

G_STATIC_ASSERT(sizeof(struct object) == 32);

void objects_init(struct objects *objects)
{
	*objects = (struct objects){
		.pool = g_new0(struct object, 1U << FIRST_BITS),
		.chains = g_new0(uint32_t, 1U << (FIRST_BITS + AMPLE_BITS)),
		.n_pool = 1,
		.pool_capacity = 1U << FIRST_BITS,
		.chain_bits = FIRST_BITS + AMPLE_BITS,
	};
}

void objects_clear(struct objects *objects)
{
	g_free(objects->pool);
	g_free(objects->chains);
}

/* The new half of the pool costs nothing until it is used. The pool has no unused entry now. */
void objects_grow(struct objects *objects)
{
	unsigned int bits = g_bit_storage(objects->pool_capacity);

	if (bits > 31)
		g_error("failed to allocate room for over two billion live objects");
	objects->pool_capacity = 1U << bits;
	objects->chain_bits = MAX(bits, MIN(bits + AMPLE_BITS, MOST_AMPLE_BITS));
	objects->pool = g_renew(struct object, objects->pool, objects->pool_capacity);
	g_free(objects->chains);
	objects->chains = g_new0(uint32_t, 1U << objects->chain_bits);
	for (uint32_t index = 1; index < objects->n_pool; index++) {
		uint32_t *chain = objects_chain(objects, objects->pool[index].address);

		objects->pool[index].next = *chain;
		*chain = index;
	}
}

uint64_t objects_bytes(const struct objects *objects)
{
	return (uint64_t)objects->pool_capacity * BYTES_PER_OBJECT;
}

uint32_t objects_that_fit(uint64_t bytes)
{
	unsigned int bits = g_bit_storage(bytes / BYTES_PER_OBJECT) - 1;

	return (1U << CLAMP(bits, FIRST_BITS, 31)) - 1;
}

static int compare_addresses(const void *left, const void *right, void *pool)
{
	uint64_t a = ((const struct object *)pool)[*(const uint32_t *)left].address;
	uint64_t b = ((const struct object *)pool)[*(const uint32_t *)right].address;

	return COMPARE(a, b);
}

GArray *objects_by_address(const struct objects *objects)
{
	GArray *indexes = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), objects->count);

	for (uint32_t index = 1; index < objects->n_pool; index++)
		if (objects->pool[index].bucket)
			g_array_append_val(indexes, index);
	g_array_sort_with_data(indexes, compare_addresses, objects->pool);
	return indexes;
}
