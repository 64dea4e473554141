/* SPDX-License-Identifier: MIT */
#include "source/scan/slabs.h"

#include "source/scan/payers.h"
#include "source/scan/slab_sample.h"

#define BATCH_SLABS 64
/* No real slab is larger, so a batch always has room for one. */
#define LARGEST_SLAB (4U << 20)
#define BATCH_BYTES (128U << 10)
#define VECTOR_FLAGS 0x7
#define MAX_CACHES 16384

/* What is read of each slab, in this order. */
enum piece {
	PIECE_PAYERS,
	PIECE_OBJECTS, /* if a visitor wants them */
	PIECE_PAGE,    /* once more, to prove that it was the same slab all along */
	N_PIECES,
};

struct slabs {
	const struct scan_target *target;
	Scan *scan;
	struct slab batch[BATCH_SLABS];
	struct kernel_read reads[BATCH_SLABS * N_PIECES];
	unsigned int count;
	uint8_t *buffer;
	size_t used;
};

struct slabs *slabs_new(Scan *scan)
{
	const struct scan_target *target = scan->target;
	struct slabs *slabs = g_new0(struct slabs, 1);

	slabs->target = target;
	slabs->scan = scan;
	slabs->buffer = g_malloc(BATCH_BYTES + 2 * LARGEST_SLAB + target->layout.page.size);
	return slabs;
}

void slabs_free(struct slabs *slabs)
{
	g_free(slabs->buffer);
	g_free(slabs);
}

/* NULL for what is no cache, as in a page that was just becoming a slab. */
static const struct slab_cache *find_cache(Scan *scan, uint64_t address)
{
	struct slab_cache *cache = g_hash_table_lookup(scan->caches, GSIZE_TO_POINTER(address));
	const struct layout *layout = &scan->target->layout;
	struct kernel_memory *memory = scan->target->memory;

	if (cache || g_hash_table_size(scan->caches) == MAX_CACHES)
		return cache;
	cache = g_new(struct slab_cache, 1);
	*cache = (struct slab_cache){
		.name = kernel_read_name(memory,
					 kernel_follow(memory, address, layout->cache.name)),
		.size = kernel_read_number(memory, address, layout->cache.size, 4),
		.left_pad = kernel_read_number(memory, address, layout->cache.left_pad, 4),
		.reclaimable = kernel_read_number(memory, address, layout->cache.flags, 4) &
			       layout->cache.reclaimable_flag,
	};
	if (!cache->name || cache->size > LARGEST_SLAB || cache->left_pad >= cache->size) {
		slab_cache_free(cache);
		return NULL;
	}
	g_hash_table_insert(scan->caches, GSIZE_TO_POINTER(address), cache);
	return cache;
}

static uint64_t vector_of(const struct layout *layout, const uint8_t *page)
{
	if (layout->slab.has_payers.width && !bit_field_read(page, layout->slab.has_payers))
		return 0;
	return load_u64(page + layout->slab.payers) & ~(uint64_t)VECTOR_FLAGS;
}

static uint32_t stride_of(const struct layout *layout, const uint8_t *page,
			  const struct slab_cache *cache)
{
	if (layout->slab.stride.width)
		return bit_field_read(page, layout->slab.stride);
	return bit_field_read(page, layout->slab.stride_is_object) ? cache->size :
								     layout->slab.slot_size;
}

static bool wants(const struct scan_visit *visit, const struct slab_cache *cache)
{
	return visit->visitor->wants_objects && visit->visitor->wants_objects(visit->state, cache);
}

static bool is_wanted(const Scan *scan, const struct slab_cache *cache)
{
	for (const struct scan_visit *visit = scan->visits; visit->visitor; visit++)
		if (wants(visit, cache))
			return scan->has_objects;
	return false;
}

static void plan_read(struct slabs *slabs, enum piece piece, uint64_t address, size_t size)
{
	slabs->reads[slabs->count * N_PIECES + piece] =
		(struct kernel_read){ address, size, slabs->buffer + slabs->used };
	slabs->used += size;
}

bool slabs_describe(Scan *scan, const uint8_t *page, struct slab *slab)
{
	const struct layout *layout = &scan->target->layout;

	slab->cache_address = load_u64(page + layout->slab.cache);
	slab->cache = find_cache(scan, slab->cache_address);
	if (!slab->cache)
		return false;
	slab->vector = vector_of(layout, page);
	slab->stride = stride_of(layout, page, slab->cache);
	slab->objects = bit_field_read(page, layout->slab.objects);
	slab->inuse = MIN(bit_field_read(page, layout->slab.inuse), slab->objects);
	return slab->objects &&
	       (uint64_t)slab->objects * MAX(slab->cache->size, slab->vector ? slab->stride : 0) <=
		       LARGEST_SLAB;
}

void slabs_add(struct slabs *slabs, uint64_t frame, const uint8_t *page)
{
	const struct scan_target *target = slabs->target;
	const struct layout *layout = &target->layout;
	struct slab *slab = &slabs->batch[slabs->count];

	if (!slabs_describe(slabs->scan, page, slab))
		return;
	slab->frame = frame;
	slab_sample_add(slabs->scan->samples, slab->cache, frame);
	plan_read(slabs, PIECE_PAYERS, slab->vector + layout->slab.slot_payer,
		  slab->vector ? (slab->objects - 1) * slab->stride + sizeof(uint64_t) : 0);
	plan_read(slabs, PIECE_OBJECTS, target->direct_map + frame * target->page_size,
		  is_wanted(slabs->scan, slab->cache) ? slab->objects * slab->cache->size : 0);
	plan_read(slabs, PIECE_PAGE, target->page_array + frame * layout->page.size,
		  slab->vector ? layout->page.size : 0);
	if (++slabs->count == BATCH_SLABS || slabs->used >= BATCH_BYTES)
		slabs_flush(slabs);
}

/* A slab that was freed meanwhile has given its vector up, and that may hold anything now. */
static bool is_unchanged(const struct layout *layout, const struct slab *slab,
			 const struct kernel_read *reads)
{
	const uint8_t *page = reads[PIECE_PAGE].into;

	return !reads[PIECE_PAYERS].failed && !reads[PIECE_PAGE].failed &&
	       page_has(page, layout->page.slab) &&
	       load_u64(page + layout->slab.cache) == slab->cache_address &&
	       vector_of(layout, page) == slab->vector;
}

static uint64_t objcg_of(const struct slab *slab, const struct kernel_read *reads, uint32_t index)
{
	const uint8_t *vector = reads[PIECE_PAYERS].into;

	return slab->vector ? load_u64(vector + index * slab->stride) : 0;
}

static void add_share(const Scan *scan, const struct slab *slab, struct payer *payer,
		      uint32_t count)
{
	const struct slab_share share = {
		payer,	       slab->cache,
		slab->frame,   slabs_frames(slab, scan->target->page_size),
		count,	       MAX(slab->inuse, count),
		slab->objects, scan
	};

	payers_add_objects(scan->payers, payer, slab->cache, count);
	for (const struct scan_visit *visit = scan->visits; visit->visitor; visit++)
		if (visit->visitor->visit_share)
			visit->visitor->visit_share(visit->state, &share);
}

/* A slot that is set is a live, charged object. The others that are in use are nobody's. */
static void count_objects(const Scan *scan, const struct slab *slab,
			  const struct kernel_read *reads)
{
	uint32_t charged = 0;

	for (uint32_t i = 0; slab->vector && i < slab->objects;) {
		uint64_t objcg = objcg_of(slab, reads, i);
		struct payer *payer = payers_of_objcg(scan->payers, objcg);
		uint32_t first = i;

		while (i < slab->objects && objcg_of(slab, reads, i) == objcg)
			i++;
		if (payer->cgroup) {
			add_share(scan, slab, payer, i - first);
			charged += i - first;
		}
	}
	if (slab->inuse > charged)
		add_share(scan, slab, payers_find(scan->payers, 0, false), slab->inuse - charged);
}

static void show_objects(const Scan *scan, const struct scan_visit *visit, const struct slab *slab,
			 const struct kernel_read *reads)
{
	const struct kernel_read *objects = &reads[PIECE_OBJECTS];

	if (!objects->size || objects->failed || !wants(visit, slab->cache))
		return;
	for (uint32_t i = 0; i < slab->objects; i++) {
		size_t start = i * slab->cache->size + slab->cache->left_pad;
		const struct slab_object object = {
			payers_of_objcg(scan->payers, objcg_of(slab, reads, i)), slab->cache,
			objects->address + start, (const uint8_t *)objects->into + start
		};

		visit->visitor->visit_object(visit->state, &object);
	}
}

void slabs_flush(struct slabs *slabs)
{
	struct kernel_memory *memory = slabs->target->memory;

	memory->gather(memory, slabs->reads, slabs->count * N_PIECES);
	for (unsigned int i = 0; i < slabs->count; i++) {
		const struct kernel_read *reads = &slabs->reads[i * N_PIECES];
		const struct slab *slab = &slabs->batch[i];

		if (slab->vector && !is_unchanged(&slabs->target->layout, slab, reads))
			continue;
		count_objects(slabs->scan, slab, reads);
		for (const struct scan_visit *visit = slabs->scan->visits; visit->visitor; visit++)
			show_objects(slabs->scan, visit, slab, reads);
	}
	slabs->count = 0;
	slabs->used = 0;
}
