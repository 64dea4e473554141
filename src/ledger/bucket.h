/* SPDX-License-Identifier: MIT */
/* A bucket is a row while the ledger counts into it. */
#pragma once

#include "model/row.h"

#define SEVERAL_LABELS UINT32_MAX

struct bucket {
	uint32_t index;		  /* by which live objects know it; never 0 */
	uint32_t freed_label;	  /* the cache that frees have named, or SEVERAL_LABELS */
	uint64_t unknown_charges; /* live objects that a cgroup may or may not pay for */
	uint64_t weight;	  /* how many allocations each of its events stands for */
	struct row row;
	bool selected; /* it passes the query's filters */
	bool watched;  /* its gauges are real ones */
	uint64_t allocs_at_tick, bytes_at_tick;
};

/* Takes in that @bytes of its live memory may go with a single sample, or with none. */
static inline void bucket_coarsen(struct bucket *bucket, uint64_t bytes)
{
	bucket->row.counters.grain = MAX(bucket->row.counters.grain, bytes);
}
