/* SPDX-License-Identifier: MIT */
/* Adds buckets up into rows, by the words that their keys give, across any number of captures. */
#pragma once

#include "ledger/analysis.h"

struct group {
	struct sums sums;
	GPtrArray *children; /* after grouping_nest(), or NULL */
	unsigned int rank;   /* its place after grouping_sort() */
	/* One of its buckets, for what they all share. */
	const struct bucket *sample;
	const struct analysis *analysis;
	bool alive; /* one of its cgroups still exists */
	bool spans_captures;
	uint64_t last_page;
	unsigned int n_values;
	struct cell values[];
};

struct grouping_request {
	const GPtrArray *analyses;
	const char *domain;
	const GPtrArray *keys;
	/* Optional: leaves out the buckets that it rejects. */
	bool (*accept)(const struct analysis *analysis, const struct bucket *bucket, void *data);
	void *data;
	bool pinned; /* compute pinned_bytes, which takes a sort of the live objects */
	bool ages;   /* compute the objects older than min_age */
	uint64_t min_age;
	double tick_seconds;
};

typedef struct grouping {
	GPtrArray *keys;
	GPtrArray *groups;
	GHashTable *by_values;
	GStringChunk *strings;
} Grouping;

/* With no keys there is always exactly one group. */
Grouping *grouping_new(const struct grouping_request *request);
void grouping_free(Grouping *grouping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grouping, grouping_free)

/* Descending by each of @ranking's metrics in turn, then ascending by the keys. */
void grouping_sort(Grouping *grouping, const GPtrArray *ranking);

/* The group whose values are the first of @values, or NULL. */
struct group *grouping_find(const Grouping *grouping, const struct cell *values);

/* The group that an allocation from @attribution would fall into, or NULL. */
struct group *grouping_find_attribution(const Grouping *grouping, const struct analysis *analysis,
					const struct attribution *attribution);

/* Hangs each group of @finer, whose keys begin with those of @grouping, under its parent, in order.
 */
void grouping_nest(Grouping *grouping, const Grouping *finer);
