/* SPDX-License-Identifier: MIT */
/* Makes rows of one recording: puts its events in order, attributes them, and feeds the ledger. */
#pragma once

#include "ledger/buckets.h"
#include "ledger/ledger.h"
#include "ledger/snapshot_rows.h"
#include "ledger/time_merge.h"

/* A part of a recording, in nanoseconds after its start. Both ends belong to it. */
struct span {
	uint64_t from, to;
};

#define WHOLE_SPAN ((struct span){ 0, UINT64_MAX })

/* Is shown each event that the plan selects, in order. A free goes with its allocation. */
struct event_observer {
	void (*see)(const struct key_formatter *formatter, const struct attribution *attribution,
		    const struct shape *shape, uint64_t time, void *data);
	void *data;
};

/* Only this folder looks inside. Others get what they need from analysis_rows(). */
struct analysis {
	const Plan *plan;
	struct catalog *catalog;
	struct tasks *tasks;
	struct time_merge *merge;
	struct key_formatter formatter;
	struct buckets buckets;
	struct ledger ledger;

	struct row_set set;
	unsigned int *row_of_bucket; /* indexes into the set's rows, by the buckets' */
	GArray *objects_by_address;  /* once someone has needed it */
	GArray *snapshot;	     /* its rows, or NULL */

	struct span span;
	uint64_t next_boundary; /* the next time at which something is due */
	bool in_span;
	uint64_t memory_limit; /* 0 is none */
	const char *refusal;
	struct event_observer observer;
};

/*
 * @catalog may hold the definitions already, or get them through the sink. It and @plan must
 * outlive the analysis. @name is for messages.
 */
struct analysis *analysis_new(const Plan *plan, struct catalog *catalog, const char *name);
void analysis_free(struct analysis *analysis);

/* Leaves out what is not in @span. Comes before the first event. */
void analysis_narrow(struct analysis *analysis, struct span span);

/* Comes before the first event. The rows then mean nothing. */
void analysis_observe(struct analysis *analysis, struct event_observer observer);

/* Past about @bytes of memory, the analysis takes no more events. */
void analysis_limit_memory(struct analysis *analysis, uint64_t bytes);
/* What counts against that limit. */
uint64_t analysis_bytes(const struct analysis *analysis);
/* What did not fit, as a plural noun, or NULL. */
const char *analysis_refusal(const struct analysis *analysis);

struct sink *analysis_sink(struct analysis *analysis);

/* Takes in allocations that were counted elsewhere, as by kmem stat's BPF programs. */
void analysis_add_row(struct analysis *analysis, const struct row *row);

/* Takes in the rest of the events. */
void analysis_finish(struct analysis *analysis);

/* The span that the figures cover so far, as absolute times. */
uint64_t analysis_start(const struct analysis *analysis);
uint64_t analysis_end(const struct analysis *analysis);
/* The time at which the figures will end at the latest. */
uint64_t analysis_span_end(const struct analysis *analysis);

/* The gauge of all that the query selects. */
struct gauge analysis_total(const struct analysis *analysis);

/* Adds a value to every bucket's series. With plan->tick, this happens by itself. */
void analysis_tick(struct analysis *analysis);

/* Learns the caches of the allocations that named none from their frees. True if there were any. */
bool analysis_infer_labels(struct analysis *analysis);
/* Starts from what @earlier has learnt that way, for a second pass over the same events. */
void analysis_inherit_labels(struct analysis *analysis, const struct analysis *earlier);

/*
 * The rows so far, which are valid until the analysis is next fed, pruned or asked for them. Unless
 * @plan is the analysis's own, it must have no filters, and no key that the other lacks.
 */
const struct row_set *analysis_rows(struct analysis *analysis, const Plan *plan);
