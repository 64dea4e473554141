/* SPDX-License-Identifier: MIT */
/* Finds the bucket for an attribution, and opens one where there is none. */
#pragma once

#include "ledger/bucket.h"
#include "query/plan.h"

struct buckets {
	GPtrArray *by_index; /* has holes, and NULL at 0 */
	GHashTable *by_attribution;
	GHashTable *gauges; /* by name */
	GArray *holes;
	struct gauge unwatched;	 /* for the buckets whose peak nobody will ask for */
	struct attribution mask; /* the members that tell buckets apart */
	unsigned int ticks;	 /* the length of the series */
	uint64_t bytes;		 /* an estimate of what they will take, up to the printed report */
	const Query *query;
	const struct key_formatter *formatter;
};

/* @plan and @formatter must outlive it. */
void buckets_init(struct buckets *buckets, const Plan *plan, const struct key_formatter *formatter);
void buckets_clear(struct buckets *buckets);

struct bucket *buckets_get(struct buckets *buckets, const struct attribution *attribution);

/* The gauge of all that the query selects, or NULL if that is nothing. */
const struct gauge *buckets_total(const struct buckets *buckets);

/* It must hold nothing. */
void buckets_close(struct buckets *buckets, struct bucket *bucket);

/* Appends a value to each bucket's series. A series that is full drops its oldest. */
void buckets_tick(struct buckets *buckets);
