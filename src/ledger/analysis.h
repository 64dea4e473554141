/* SPDX-License-Identifier: MIT */
/* One recording's way from events to buckets: through the order, the attributions and the ledger.
 */
#pragma once

#include "ledger/buckets.h"
#include "ledger/ledger.h"
#include "ledger/time_merge.h"

struct analysis {
	const char *name; /* for messages; the owner may set it */
	const Query *query;
	struct catalog *catalog;
	struct tasks *tasks;
	struct time_merge *merge;
	struct key_formatter formatter;
	struct buckets buckets;
	struct ledger *ledger;
	GArray *objects_by_address; /* once someone has needed it */

	uint64_t records;
	uint64_t records_outside; /* of those, the ones that --time leaves out */
	uint64_t undefined;	  /* uses of ids that nothing defines */
	uint64_t untagged;	  /* allocations with no cgroup */
	uint64_t pathless;	  /* allocations in a cgroup whose path is not known */

	uint64_t next_boundary; /* the next time at which something is due */
	bool in_window;
	uint64_t memory_limit; /* 0 is none */
	const char *refusal;   /* what would not fit, as a plural noun, or NULL */
	unsigned int ticks;
};

/*
 * @catalog may hold the definitions already, or get them through the sink. It and @query must
 * outlive the analysis, and the query's keys and filters must be final.
 */
struct analysis *analysis_new(const Query *query, struct catalog *catalog);
void analysis_free(struct analysis *analysis);

/* Past about @bytes of memory, the analysis sets its refusal and takes no more events. */
void analysis_limit_memory(struct analysis *analysis, uint64_t bytes);
/* What counts against that limit. */
uint64_t analysis_bytes(const struct analysis *analysis);

struct sink *analysis_sink(struct analysis *analysis);

/* Takes in the rest of the events. */
void analysis_finish(struct analysis *analysis);

/* The span that the figures cover so far, as absolute times. */
uint64_t analysis_start(const struct analysis *analysis);
uint64_t analysis_end(const struct analysis *analysis);

/* Whether @cgroup had been removed by the end of that span. */
bool analysis_saw_exit(const struct analysis *analysis, const struct cgroup *cgroup);

/* Adds a value to every bucket's series. With query->tick, this happens by itself. */
void analysis_tick(struct analysis *analysis);

/* Learns the caches of the allocations that named none from their frees. True if there were any. */
bool analysis_infer_labels(struct analysis *analysis);

/* Closes the buckets that @idle accepts among those that hold nothing, and forgets dead cgroups.
 */
void analysis_prune(struct analysis *analysis,
		    bool (*idle)(const struct analysis *analysis, const struct bucket *bucket,
				 void *data),
		    void *data);
