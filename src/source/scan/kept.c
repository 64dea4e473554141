/* SPDX-License-Identifier: MIT */
#include "source/scan/kept.h"

#include "base/tables.h"

struct count {
	const struct payer *payer;
	uint64_t place;
	double objects;
};

struct kept *kept_new(const struct scan_target *target)
{
	uint64_t frames = scan_target_frames(target);
	const struct kept kept = { target, 0, pairs_new(g_free), g_malloc0(frames / CHAR_BIT + 1),
				   frames };

	return g_memdup2(&kept, sizeof(kept));
}

void kept_free(struct kept *kept)
{
	if (!kept)
		return;
	g_hash_table_unref(kept->counts);
	g_free(kept->frames);
	g_free(kept);
}

double *kept_count(const struct kept *kept, const struct payer *payer, uint64_t place)
{
	const struct count wanted = { payer, place };

	return &((struct count *)pairs_get(kept->counts, &wanted))->objects;
}

double kept_in_cache(const struct kept *kept, const struct payer *payer,
		     const struct slab_cache *cache)
{
	const struct count *count =
		kept ? g_hash_table_lookup(kept->counts,
					   &(struct count){ payer, (uintptr_t)cache }) :
		       NULL;

	return count ? count->objects : 0;
}

void kept_mark(const struct kept *kept, uint64_t address)
{
	uint64_t frame = (address - kept->target->direct_map) / kept->target->page_size;

	if (frame < kept->n_frames)
		kept->frames[frame / CHAR_BIT] |= 1U << frame % CHAR_BIT;
}

void kept_finish(struct kept *kept, Scan *scan, Reader *reader)
{
	const struct scan_target *target = kept->target;

	for (uint64_t frame = 0; frame < kept->n_frames;) {
		uint8_t marks = kept->frames[frame / CHAR_BIT] >> frame % CHAR_BIT;
		struct located found = { 0 };

		if (marks & 1)
			found = locate(scan, reader,
				       target->direct_map + frame * target->page_size);
		if (found.cache && found.cache->reclaimable)
			kept->slab_bytes += found.frames * target->page_size;
		frame = MAX(marks ? frame + 1 : (frame / CHAR_BIT + 1) * CHAR_BIT,
			    found.frame + found.frames);
	}
	g_clear_pointer(&kept->frames, g_free);
	kept->n_frames = 0;
}
