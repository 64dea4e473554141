/* SPDX-License-Identifier: MIT */
/*
 * Rows: attributes, counters, and which of those counters are known. Whatever counts memory hands
 * it over as rows, and grouping, views and formats know nothing else.
 */
#pragma once

#include "model/attribution.h"

#define SERIES_LENGTH 60

/* These add up from row to row. */
struct counters {
	uint64_t allocs;
	uint64_t bytes_req;
	uint64_t bytes_alloc;
	uint64_t failed;
	uint64_t events;
	uint64_t frees;
	uint64_t unseen_frees;
	uint64_t live;
	uint64_t live_bytes;
	uint64_t charged_bytes;
	uint64_t pingpong;
	double lifetimes;
	uint64_t doubtful_bytes; /* live bytes of call sites whose frees often go unseen */
	double live_variance;	 /* of live_bytes, as an estimate from samples */
	uint64_t grain; /* the most bytes that one sample stands for; the largest counts, not the
			   sum */
	/* These are known where the query wants growth. */
	int64_t growth;
	int64_t explained;	/* the part of it that the trace saw */
	int64_t shared_growth;	/* the part that may be any of several containers' doing */
	uint64_t passing_bytes; /* the part that is about to be freed */
	/* These come from a snapshot. */
	uint64_t held_bytes;
	uint64_t held;
	uint64_t reclaimable_bytes;
	int64_t held_change;
};

/* What a row can tell. A metric that needs more than that is null. */
enum known {
	KNOWN_FREES = 0x1,   /* and with them, what is live */
	KNOWN_CHARGES = 0x2, /* whether a memory cgroup pays for each live object */
	KNOWN_PEAK = 0x4,
	KNOWN_PAGES = 0x8, /* that the live objects lie on */
	KNOWN_ALLOCS = 0x10,
	KNOWN_OF_TRACE = 0x1f,
	KNOWN_HELD_BYTES = 0x20,
	KNOWN_HELD = 0x40,
	KNOWN_RECLAIMABLE = 0x80,
	KNOWN_CHANGE = 0x100,
	KNOWN_OF_SNAPSHOT = 0x1e0,
	KNOWN_ALL = KNOWN_OF_TRACE | KNOWN_OF_SNAPSHOT,
};

/*
 * A peak is no sum, so the rows that a report will add up share a gauge that watches their total.
 */
struct gauge {
	uint64_t bytes;
	uint64_t peak;
	uint64_t peak_time;
	unsigned int users;
	char *name;
};

/* By how many of the query's keys the rows that share a gauge agree. */
enum gauge_level {
	GAUGE_TOTAL,
	GAUGE_FIRST_KEY,
	GAUGE_ALL_KEYS,
	N_GAUGES,
};

struct row {
	struct counters counters;
	struct gauge *gauges[N_GAUGES]; /* valid with KNOWN_PEAK */
	unsigned int known;
	bool has_no_change_by_cache; /* its held_change is right only in a sum over all caches */
	bool exited;		     /* its cgroup was removed within the span */
	bool in_all;		     /* it counts in ALL_DOMAIN */
	uint64_t *series;	     /* live bytes at each tick; NULL while they were all 0 */
	uint64_t recent_allocs, recent_bytes; /* between the last two ticks */
	struct attribution attribution;	      /* with only the members that the query needs */
};

/* What became of a recording's events on their way into rows. */
struct event_counts {
	uint64_t records;
	uint64_t records_outside; /* of those, the ones that --time leaves out */
	uint64_t stands_for;	  /* if they are samples, about this many events */
	bool counted_in_kernel;	  /* so the records are only the allocations that were counted */
	uint64_t undefined;	  /* uses of ids that nothing defines */
	uint64_t untagged;	  /* allocations with no cgroup */
	uint64_t pathless;	  /* allocations in a cgroup whose path is not known */
	uint64_t late;		  /* events that came too late to be put in order */
	uint64_t duplicates;	  /* allocations that the kernel announced a second time */
	uint64_t evicted;	  /* live objects that were dropped to make room */
	uint64_t older_frees[LIMIT_DOMAINS]; /* of objects that were allocated before the span */
};

struct live_object {
	unsigned int row; /* an index into the set's rows */
	uint64_t address;
	uint64_t count; /* of the objects that it stands for */
	uint64_t bytes; /* of them all */
	uint64_t age;	/* at the end of the span */
};

typedef void (*object_visitor)(const struct live_object *object, void *data);

/* The rows of one recording. Their producer owns all that this points to. */
struct row_set {
	const char *name; /* for messages */
	const struct catalog *catalog;
	GHashTable *inferred_labels; /* see key_infer_label(); may be NULL */
	GPtrArray *rows;	     /* those that pass the query's filters */
	GArray *snapshot_rows;	     /* likewise, of struct row; NULL if no snapshot joins */
	GArray *oom_kills; /* likewise, of struct attribution, for those in the span, by time */
	/* The most that any row of each domain can tell. */
	unsigned int known[ALL_DOMAIN_ID + 1];
	unsigned int snapshot_known; /* likewise, of the snapshot's */
	bool tells_growth;   /* the rows' growth is of all kinds, and not only of what was traced */
	uint64_t start, end; /* the span that the figures cover, as absolute times */
	uint64_t recording_end;
	unsigned int series_length;
	struct event_counts counts;
	/* Visits the rows' live objects: in any order, or at the cost of a sort by address. */
	void (*visit_objects)(void *producer, bool by_address, object_visitor visit, void *data);
	void *producer;
};

/* A damaged capture can claim any number of bytes, so the sum wraps as an unsigned one would. */
static inline int64_t change_add(int64_t change, uint64_t more)
{
	return (int64_t)((uint64_t)change + more);
}

void counters_add(struct counters *sum, const struct counters *more);

static inline bool row_is_in(const struct row *row, const struct domain *domain)
{
	return domain->id == ALL_DOMAIN_ID ? row->in_all : row->attribution.domain == domain;
}

static inline uint64_t row_set_duration(const struct row_set *set)
{
	return set->end - set->start;
}
