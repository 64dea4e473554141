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
	int64_t explained; /* the part of it that the trace saw */
	/* These come from a snapshot. */
	uint64_t held_bytes;
	uint64_t held;
	uint64_t reclaimable_bytes;
	int64_t held_change;
	uint64_t figures[PART_FIGURES]; /* as model/part_table.h names them for the row's part */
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
	KNOWN_CHANGE_BY_CACHE = 0x200, /* else it is right only in a sum over all caches */
	KNOWN_OF_SNAPSHOT = 0x3e0,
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
	const struct row_set *set;
	struct gauge *gauges[N_GAUGES]; /* valid with KNOWN_PEAK */
	unsigned int known;
	bool exited;	  /* its cgroup was removed within the span */
	bool in_all;	  /* it counts in ALL_DOMAIN */
	uint64_t *series; /* live bytes at each tick; NULL while they were all 0 */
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

struct oom_kill {
	const struct note *note;
	struct attribution victim;
	const struct row_set *set;
	/* For the first kill of a shortage, how many tasks that shortage cost. Else 0. */
	unsigned int victims;
};

/* For the figures that a set of rows can tell without any domain. */
#define NO_DOMAIN_ID (ALL_DOMAIN_ID + 1)

/* The rows of one recording. Their producer owns all that this points to. */
struct row_set {
	const char *name; /* for messages */
	const struct catalog *catalog;
	GHashTable *inferred_labels; /* see key_infer_label(); may be NULL */
	GPtrArray *rows;	     /* those that pass the query's filters */
	GArray *oom_kills;  /* likewise, of struct oom_kill, for those in the span, by time */
	GHashTable *limits; /* the rows of PART_LIMITS by path, whatever the filters say */
	/* The most that the rows of each domain can tell, together with a snapshot that joins. */
	unsigned int known[NO_DOMAIN_ID + 1];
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

/* All the figures of the sources that @known has any of: events, a snapshot, or both. */
static inline unsigned int known_sources(unsigned int known)
{
	return (known & KNOWN_OF_TRACE ? KNOWN_OF_TRACE : 0) |
	       (known & KNOWN_OF_SNAPSHOT ? KNOWN_OF_SNAPSHOT : 0);
}

/* False for a @domain of NULL. */
static inline bool row_is_in(const struct row *row, const struct domain *domain)
{
	return domain &&
	       (domain->id == ALL_DOMAIN_ID ? row->in_all : row->attribution.domain == domain);
}

/* A text of the row's part, by its name in model/part_table.h. */
static inline const char *row_text(const struct row *row, const char *name)
{
	return row->attribution.texts[part_index(row->attribution.part, name)];
}

static inline uint64_t row_id(const struct row *row, const char *name)
{
	return row->attribution.ids[part_index(row->attribution.part, name)];
}

static inline uint64_t row_figure(const struct row *row, const char *name)
{
	return row->counters.figures[part_index(row->attribution.part, name)];
}

static inline bool row_set_has_snapshot(const struct row_set *set)
{
	return set->known[NO_DOMAIN_ID];
}

static inline uint64_t row_set_duration(const struct row_set *set)
{
	return set->end - set->start;
}
