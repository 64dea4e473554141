/* SPDX-License-Identifier: MIT */
/* Counts dentries by payer and directory, in a table of bounded size. */
#pragma once

#include "source/scan/filesystems.h"
#include "source/scan/scan.h"

struct dentries;

struct dentries *dentries_new(const struct scan_target *target, struct filesystems *filesystems,
			      unsigned int max_directories);
void dentries_free(struct dentries *dentries);

/* @object is a copy of what lies at @address in a slab of @cache. It may be free. */
void dentries_add(struct dentries *dentries, const struct payer *payer,
		  const struct slab_cache *cache, uint64_t address, const uint8_t *object);

/* Returns each payer's largest directories, and the rest by filesystem, for the caller to unref. */
GPtrArray *dentries_finish(struct dentries *dentries);
