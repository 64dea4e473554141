/* SPDX-License-Identifier: MIT */
/*
 * The objects of reclaimable caches that the kernel cannot free now, because they are open, watched
 * or on a tmpfs. One such object also keeps the whole of its slab.
 */
#pragma once

#include "source/scan/locate.h"

struct kept {
	const struct scan_target *target;
	uint64_t slab_bytes; /* of the reclaimable slabs that have one, after kept_finish() */
	/* Private. */
	GHashTable *counts;
	uint8_t *frames; /* a bit for each */
	uint64_t n_frames;
};

struct kept *kept_new(const struct scan_target *target);
void kept_free(struct kept *kept);

/* How many of @payer's objects are kept in a place: a slab cache, or a dentry's superblock. */
double *kept_count(const struct kept *kept, const struct payer *payer, uint64_t place);

/* The same for a cache, without adding an entry. @kept may be NULL. */
double kept_in_cache(const struct kept *kept, const struct payer *payer,
		     const struct slab_cache *cache);

/* Notes that the slab around @address is kept. */
void kept_mark(const struct kept *kept, uint64_t address);

void kept_finish(struct kept *kept, Scan *scan, Reader *reader);
