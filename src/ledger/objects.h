/* SPDX-License-Identifier: MIT */
/*
 * The live objects, by domain and address. One takes 32 bytes, and among millions 4 to 8 more for
 * the head of its chain.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define OBJECT_MAX_BYTES ((UINT64_C(1) << 40) - 1)

/* One word, so that it is copied in one store. */
struct object_info {
	uint64_t bytes : 40;
	uint64_t cpu : 13;
	uint64_t domain : 6;
	uint64_t charge : 2; /* KMEM_CHARGE_UNKNOWN, _NO or _YES */
	uint64_t in_use : 1;
};

struct object {
	uint64_t address;
	uint64_t time;
	struct object_info info;
	/* 0 after kfree_rcu(): the object is kept so that the real free is not counted twice. */
	uint32_t bucket;
	uint32_t next;
};

/* A hash table whose chains link the entries of one pool by index. Entry 0 ends a chain. */
struct objects {
	struct object *pool;
	uint32_t *chains;
	uint32_t n_pool;
	uint32_t pool_capacity;
	uint32_t first_unused;
	uint32_t count;
	unsigned int chain_bits;
};

void objects_init(struct objects *objects);
void objects_clear(struct objects *objects);
void objects_grow(struct objects *objects);

/* The memory that the table takes, and the most objects that it can hold in @bytes. */
uint64_t objects_bytes(const struct objects *objects);
uint32_t objects_that_fit(uint64_t bytes);

static inline uint32_t *objects_chain(const struct objects *objects, uint64_t address)
{
	return &objects->chains[address * UINT64_C(0x9e3779b97f4a7c15) >>
				(64 - objects->chain_bits)];
}

/* Whether the table has outgrown the CPU's caches, so that it pays to prefetch from it. */
static inline bool objects_are_many(const struct objects *objects)
{
	return objects->n_pool > 1U << 14;
}

/*
 * Prefetches in two steps: the chain's head for the address @later, and the first object for @soon,
 * whose head an earlier call fetched. GCC drops the call as having no effect, unless it is inlined.
 */
static inline __attribute__((always_inline)) void objects_prefetch(const struct objects *objects,
								   uint64_t soon, uint64_t later)
{
	__builtin_prefetch(&objects->pool[*objects_chain(objects, soon)]);
	__builtin_prefetch(objects_chain(objects, later));
}

/* The link that leads to the object, which is 0 if there is none. Valid until the next change. */
static inline uint32_t *objects_find(const struct objects *objects, unsigned int domain,
				     uint64_t address)
{
	uint32_t *link = objects_chain(objects, address);

	while (*link && (objects->pool[*link].address != address ||
			 objects->pool[*link].info.domain != domain))
		link = &objects->pool[*link].next;
	return link;
}

/* There must be no such object yet. The caller sets the rest of it, with info.in_use. */
static inline struct object *objects_add(struct objects *objects, uint64_t address)
{
	uint32_t *chain;
	uint32_t index = objects->first_unused;

	if (G_UNLIKELY(!index && objects->n_pool == objects->pool_capacity))
		objects_grow(objects);
	if (index)
		objects->first_unused = objects->pool[index].next;
	else
		index = objects->n_pool++;
	chain = objects_chain(objects, address);
	objects->pool[index].address = address;
	objects->pool[index].next = *chain;
	*chain = index;
	objects->count++;
	return &objects->pool[index];
}

static inline void objects_remove(struct objects *objects, uint32_t *link)
{
	uint32_t index = *link;

	*link = objects->pool[index].next;
	objects->pool[index].info = (struct object_info){ 0 };
	objects->pool[index].bucket = 0;
	objects->pool[index].next = objects->first_unused;
	objects->first_unused = index;
	objects->count--;
}

/* The pool indexes of the objects that have a bucket, by address. The caller frees the array. */
GArray *objects_by_address(const struct objects *objects);
