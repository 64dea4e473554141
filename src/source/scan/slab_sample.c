/* SPDX-License-Identifier: MIT */
#include "source/scan/slab_sample.h"

#include "source/scan/slabs.h"

#define SLABS_OF_A_CACHE 512
#define LARGEST_STRUCT_PAGE 256

struct reservoir {
	uint64_t seen;
	GArray *frames;
};

struct slab_sample {
	GHashTable *by_cache;
	GRand *random;
};

static void reservoir_free(void *data)
{
	g_array_unref(((struct reservoir *)data)->frames);
	g_free(data);
}

struct slab_sample *slab_sample_new(void)
{
	const struct slab_sample samples = {
		g_hash_table_new_full(NULL, NULL, NULL, reservoir_free), g_rand_new_with_seed(0)
	};

	return g_memdup2(&samples, sizeof(samples));
}

void slab_sample_free(struct slab_sample *samples)
{
	g_hash_table_unref(samples->by_cache);
	g_rand_free(samples->random);
	g_free(samples);
}

/* Each new slab replaces an earlier one with just the chance that keeps all equally likely. */
void slab_sample_add(struct slab_sample *samples, const struct slab_cache *cache, uint64_t frame)
{
	struct reservoir *reservoir = g_hash_table_lookup(samples->by_cache, cache);
	uint64_t place;

	if (!reservoir) {
		reservoir = g_new(struct reservoir, 1);
		*reservoir = (struct reservoir){ 0, g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
		g_hash_table_insert(samples->by_cache, (void *)cache, reservoir);
	}
	place = g_rand_int(samples->random) * ++reservoir->seen >> 32;
	if (reservoir->frames->len < SLABS_OF_A_CACHE)
		g_array_append_val(reservoir->frames, frame);
	else if (place < SLABS_OF_A_CACHE)
		g_array_index(reservoir->frames, uint64_t, place) = frame;
}

/*
 * Marks the objects on a slab's list of free ones. False if the list is not as long as the slab
 * says, because it has changed meanwhile. Free objects that wait in a CPU's own lists are not
 * found.
 */
static bool find_free(Reader *reader, const struct slab *slab, uint64_t first, uint64_t next,
		      bool *is_free)
{
	uint64_t offset = FIELD(reader, slab->cache_address, kmem_cache, offset);
	uint64_t key = FIELD(reader, slab->cache_address, kmem_cache, random);
	uint32_t left = slab->objects - slab->inuse;

	for (; next && left; left--) {
		uint64_t index = (next - first) / slab->cache->size;
		uint64_t link = next + offset;

		if (next < first || index >= slab->objects || (next - first) % slab->cache->size ||
		    is_free[index])
			return false;
		is_free[index] = true;
		/* A hardened kernel scrambles each link with a key of the cache, and the link's own
		 * place. */
		next = reader_pointer(reader, link) ^ (key ? key ^ GUINT64_SWAP_LE_BE(link) : 0);
	}
	return !left && HAS(reader, kmem_cache, offset);
}

/* @cache may be NULL for any. */
static void visit_slab(Scan *scan, Reader *reader, uint64_t frame, const struct slab_cache *cache,
		       live_visitor *visit, void *data)
{
	const struct scan_target *target = scan->target;
	const struct layout *layout = &target->layout;
	g_autofree bool *is_free = NULL;
	uint8_t page[LARGEST_STRUCT_PAGE];
	bool knows_free;
	struct slab slab;
	uint64_t first;

	if (layout->page.size > sizeof(page) ||
	    !reader_copy(reader, target->page_array + frame * layout->page.size, page,
			 layout->page.size) ||
	    !page_has(page, layout->page.slab) || !slabs_describe(scan, page, &slab) ||
	    (cache && slab.cache != cache))
		return;
	first = target->direct_map + frame * target->page_size + slab.cache->left_pad;
	is_free = g_new0(bool, slab.objects);
	knows_free =
		find_free(reader, &slab, first, load_u64(page + layout->slab.freelist), is_free);
	for (uint32_t i = 0; i < slab.objects; i++) {
		uint64_t slot = slab.vector + (uint64_t)i * slab.stride + layout->slab.slot_payer;
		const struct payer *payer = payers_of_objcg(
			scan->payers, slab.vector ? reader_pointer(reader, slot) : 0);

		if (payer->cgroup || (knows_free && !is_free[i]))
			visit(payer, first + (uint64_t)i * slab.cache->size, data);
	}
}

void slab_sample_visit(Scan *scan, Reader *reader, const struct slab_cache *cache,
		       live_visitor *visit, void *data)
{
	const struct reservoir *reservoir = g_hash_table_lookup(scan->samples->by_cache, cache);

	for (unsigned int i = 0; reservoir && i < reservoir->frames->len; i++)
		visit_slab(scan, reader, g_array_index(reservoir->frames, uint64_t, i), cache,
			   visit, data);
}

static void clear_if_met(const struct payer *payer, uint64_t address, void *wanted)
{
	if (*(uint64_t *)wanted == address)
		*(uint64_t *)wanted = 0;
}

bool slab_sample_is_live(Scan *scan, Reader *reader, uint64_t frame, uint64_t address)
{
	visit_slab(scan, reader, frame, NULL, clear_if_met, &address);
	return !address;
}
