/* SPDX-License-Identifier: MIT */
/*
 * What each payer held from snapshot to snapshot, in bounded memory. Once there are too many
 * moments, each two become one, which has the higher of their figures.
 */
#pragma once

#include "model/snapshot.h"

#define HISTORY_MOMENTS 120

struct history_track {
	uint64_t cgroup;  /* its key */
	uint64_t paid_by; /* enum payer_type */
	uint64_t bytes[HISTORY_MOMENTS];
	uint64_t peak;
	struct note *peak_holder; /* its largest holder at the peak, or NULL */
	/* Private, of the snapshot at hand. */
	uint64_t now;
	const struct note *holder;
};

struct history {
	GHashTable *tracks; /* a set of struct history_track */
	uint64_t start;
	uint64_t times[HISTORY_MOMENTS]; /* of each moment's last snapshot */
	unsigned int moments;
	unsigned int snapshots;
	/* Private. */
	unsigned int stride; /* the snapshots in a moment */
};

struct history *history_new(void);
void history_free(struct history *history);

/* @snapshot must have its header. */
void history_add(struct history *history, const struct snapshot *snapshot);

static inline uint64_t history_end(const struct history *history)
{
	return history->moments ? history->times[history->moments - 1] : 0;
}

/* The time of the last snapshot up to the end of one of @length equal steps through the history. */
uint64_t history_time(const struct history *history, unsigned int step, unsigned int length);

/* Fills @series with the most that @track held in each of @length such steps. */
void history_series(const struct history *history, const struct history_track *track,
		    uint64_t *series, unsigned int length);
