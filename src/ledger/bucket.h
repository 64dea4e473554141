/* SPDX-License-Identifier: MIT */
/* Buckets: the finest rows that an analysis keeps. Every row of a report is a sum of them. */
#pragma once

#include "model/attribution.h"

#define SERIES_LENGTH 60
#define SEVERAL_LABELS UINT32_MAX

struct counters {
	uint64_t allocs;
	uint64_t bytes_req;
	uint64_t bytes_alloc;
	uint64_t failed;
	uint64_t events;
	uint64_t frees;
	uint64_t unseen_frees;
	uint64_t live_bytes;
	uint64_t charged_bytes;
	uint64_t charge_unknown; /* live objects */
	uint64_t pingpong;
	double lifetimes;
};

/* A peak is no sum, so each row that wants one has a gauge that its buckets share. */
struct gauge {
	uint64_t bytes;
	uint64_t peak;
	unsigned int users;
	char *name;
};

enum gauge_level {
	GAUGE_TOTAL,
	GAUGE_FIRST_KEY,
	GAUGE_ALL_KEYS,
	N_GAUGES,
};

struct bucket {
	struct counters counters;
	struct gauge *gauges[N_GAUGES];
	uint32_t index;	      /* by which live objects know it; never 0 */
	uint32_t freed_label; /* the cache that frees have named, or SEVERAL_LABELS */
	bool selected;
	uint64_t *series; /* live bytes at each tick; NULL while they were all 0 */
	uint64_t allocs_at_tick, bytes_at_tick;
	uint64_t recent_allocs, recent_bytes; /* between the last two ticks */
	struct attribution attribution;	      /* with only the members that matter to the query */
};

static inline uint64_t counters_live(const struct counters *counters)
{
	return counters->allocs - counters->frees - counters->unseen_frees;
}

void counters_add(struct counters *sum, const struct counters *more);

/* Appends to the series, which holds @length values so far and drops the oldest once it is full. */
void bucket_tick(struct bucket *bucket, unsigned int length);
