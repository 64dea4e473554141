/* SPDX-License-Identifier: MIT */
/* A fair sample of each cache's slabs, which the scan draws as it goes, and the live objects in
 * them. */
#pragma once

#include "source/kernel/reader.h"
#include "source/scan/scan.h"

struct slab_sample *slab_sample_new(void);
void slab_sample_free(struct slab_sample *samples);

void slab_sample_add(struct slab_sample *samples, const struct slab_cache *cache, uint64_t frame);

typedef void live_visitor(const struct payer *payer, uint64_t address, void *data);

/* Visits every live object in the sampled slabs of @cache. */
void slab_sample_visit(Scan *scan, Reader *reader, const struct slab_cache *cache,
		       live_visitor *visit, void *data);

/* Whether the object that begins at @address, in the slab at @frame, is live. */
bool slab_sample_is_live(Scan *scan, Reader *reader, uint64_t frame, uint64_t address);
