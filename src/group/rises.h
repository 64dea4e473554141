/* SPDX-License-Identifier: MIT */
/* How what a group held went up and down, by the history of the snapshots. */
#pragma once

#include "group/report.h"

/* The largest gain from one time to a later one. */
struct rise {
	uint64_t series[SERIES_LENGTH]; /* of held bytes */
	uint64_t low, high;
	unsigned int first, last; /* the steps of the series between which it came about */
	const struct row *holder; /* the row of PART_HISTORY with the largest holder */
};

/*
 * Groups the history by @list, with the largest rise first. Each recording has its own times, and
 * so its own groups. The document owns the result.
 */
GPtrArray *rises_group(const struct report *report, const GPtrArray *list);

/* The rest take one of those groups. */

static inline struct rise *rise_of(const struct group *group)
{
	return group->sums.own;
}

/* @group may be NULL. */
static inline uint64_t rise_bytes(const struct group *group)
{
	return group ? rise_of(group)->high - rise_of(group)->low : 0;
}

/* Whether it is more than the usual ups and downs. @group may be NULL. */
bool rise_is_telling(const struct group *group);

/* The times at which it began and ended. */
uint64_t rise_start(const struct group *group);
uint64_t rise_end(const struct group *group);

/* "28,000 eventfds, in leaker (pid 367)", or NULL if no holder had a fair part of it. */
const char *rise_holder(const struct report *report, const struct group *group);

static inline struct cell rise_series(const struct group *group)
{
	return group ? (struct cell){ CELL_SERIES, SERIES_LENGTH,
				      .series = rise_of(group)->series } :
		       NULL_CELL;
}
