/* SPDX-License-Identifier: MIT */
/* The table of metrics: what a row can show, and be ordered by. */
#pragma once

#include "document/cell.h"
#include "model/row.h"

/* What a group of rows adds up to. */
struct sums {
	struct counters counters;
	unsigned int known; /* enum known */
	uint64_t peak_bytes;
	uint64_t pinned_bytes;
	uint64_t *series; /* or NULL */
	uint32_t series_length;
	void *own; /* what a view adds up for metrics of its own, or NULL */
};

struct metric {
	const char *name;
	const char *alias; /* or NULL */
	const char *heading;
	const char *help;
	enum unit unit;
	unsigned int needs;			       /* enum known */
	struct cell (*value)(const struct sums *sums); /* NULL for a plain counter */
	bool adds_up;	  /* a row's value is the sum of the values of its parts */
	bool counts_live; /* so frees that go unseen make it too high */
	size_t offset;	  /* of that counter, in struct sums */
};

enum metric_id {
	METRIC_ALLOCS,
	METRIC_BYTES_REQ,
	METRIC_BYTES_ALLOC,
	METRIC_FAILED,
	METRIC_EVENTS,
	METRIC_WASTE,
	METRIC_FRAG,
	METRIC_FREES,
	METRIC_UNSEEN_FREES,
	METRIC_LIVE,
	METRIC_LIVE_BYTES,
	METRIC_PEAK_BYTES,
	METRIC_CHARGED_BYTES,
	METRIC_PINNED_BYTES,
	METRIC_PINGPONG,
	METRIC_LIFETIME,
	METRIC_HELD_BYTES,
	METRIC_HELD,
	METRIC_RECLAIMABLE_BYTES,
	METRIC_HELD_CHANGE,
	METRIC_LIVE_BYTES_ERROR,
	N_METRICS,
};

/* A list of metrics, such as METRICS(METRIC_WASTE, METRIC_FRAG). NULL stands for an empty one. */
#define METRICS(...) ((const enum metric_id[]){ __VA_ARGS__, N_METRICS })

/* Ends with an empty entry. */
extern const struct metric metrics[N_METRICS + 1];

/* By name or alias, in any case. NULL if there is none. */
const struct metric *metric_find(const char *name);

/* The metric for one of a part's own figures. */
struct metric metric_for_part(enum part_id part, const char *name);

/* Null unless all that the metric needs is known. */
struct cell metric_value(const struct metric *metric, const struct sums *sums);

static inline bool metric_is_of_snapshot(const struct metric *metric)
{
	return metric->needs & KNOWN_OF_SNAPSHOT;
}

/* The most that was ever live. It also serves a sample and several captures, which have no peak. */
uint64_t sums_highest(const struct sums *sums);

/* Whether enough of the row's live bytes are in doubt to mark it. */
bool sums_in_doubt(const struct sums *sums);

/* For views. They are not among the metrics of --sort. */
extern const struct metric metric_certain_bytes, metric_growth, metric_series, metric_hidden_frees,
	metric_highest;
/* The part of live_bytes_error that is there with no sample live. In a sum, the largest counts. */
extern const struct metric metric_least_error;
