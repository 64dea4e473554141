/* SPDX-License-Identifier: MIT */
/* Finds the live slab objects that point at a cluster's members, and the symbols of those. */
#include "model/catalog.h"
#include "source/objects/pile.h"
#include "source/scan/page_walk.h"
#include "source/scan/slab_sample.h"

/* One bit for each value of some bits of an address keeps most words out of the table. */
#define FILTER_BITS (1 << 20)
#define FILTER_BIT(address) ((address) / sizeof(uint64_t) % FILTER_BITS)

struct search {
	struct scan_visitor visitor;
	const struct inquiry *inquiry;
	GHashTable
		*members; /* by address, the symbol of the first referrer that was found, or NULL */
	uint8_t *filter;
};

static void *begin(Scan *scan)
{
	return (void *)scan->request.visitors[0];
}

static bool wants_objects(void *search, const struct slab_cache *cache)
{
	return true;
}

/* A freed object keeps its pointers, and what they led to may be something else by now. */
static const struct symbol *symbol_of(const struct inquiry *inquiry,
				      const struct slab_object *object)
{
	struct shape_of_object shape;

	shapes_read(inquiry, object->address, object->bytes,
		    object->cache->size - object->cache->left_pad, &shape);
	return shape.symbol && (object->payer->cgroup ||
				slab_sample_is_live(
					inquiry->scan, inquiry->reader,
					locate(inquiry->scan, inquiry->reader, object->address)
						.frame,
					object->address)) ?
		       shape.symbol :
		       NULL;
}

static void visit_object(void *state, const struct slab_object *object)
{
	const struct search *search = state;
	size_t size = object->cache->size - object->cache->left_pad;

	for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
		uint64_t word = load_u64(object->bytes + at);
		void *referrer;

		if (!(search->filter[FILTER_BIT(word) / CHAR_BIT] >> FILTER_BIT(word) % CHAR_BIT &
		      1) ||
		    word == object->address)
			continue;
		if (g_hash_table_lookup_extended(search->members, KEY(word), NULL, &referrer) &&
		    !referrer)
			g_hash_table_insert(search->members, KEY(word),
					    (void *)symbol_of(search->inquiry, object));
	}
}

static void choose_referrer(const struct search *search, struct cluster *cluster)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new();

	for (unsigned int i = 0; i < cluster->members->len; i++)
		g_ptr_array_add(found, g_hash_table_lookup(
					       search->members,
					       KEY(g_array_index(cluster->members, uint64_t, i))));
	cluster->referrer = shapes_majority(found);
}

bool referrers_find(const struct inquiry *inquiry, const GPtrArray *clusters)
{
	g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
	g_autofree uint8_t *filter = g_malloc0(FILTER_BITS / CHAR_BIT);
	const struct search search = {
		{ begin, NULL, wants_objects, visit_object }, inquiry, members, filter
	};
	const struct scan_visitor *const visitors[] = { &search.visitor, NULL };
	struct scan_request request = inquiry->scan->request;
	g_autoptr(Scan) second = NULL;

	for (unsigned int i = 0; i < clusters->len; i++) {
		struct cluster *cluster = clusters->pdata[i];

		for (unsigned int j = 0; j < cluster->members->len; j++) {
			uint64_t address = g_array_index(cluster->members, uint64_t, j);

			filter[FILTER_BIT(address) / CHAR_BIT] |= 1U
								  << FILTER_BIT(address) % CHAR_BIT;
			g_hash_table_insert(members, KEY(address), NULL);
		}
	}
	request.visitors = visitors;
	request.lineage = NULL;
	second = scan_run(inquiry->scan->target, request, NULL);
	for (unsigned int i = 0; second && i < clusters->len; i++)
		choose_referrer(&search, clusters->pdata[i]);
	return second;
}
