/* SPDX-License-Identifier: MIT */
/* The overview's rows in their order, and what finer groupings tell about each. */
#pragma once

#include "group/limits.h"
#include "group/rises.h"

/* Each group here is a part of the row, or NULL if the captures cannot give it. */
struct study {

	const struct overview *pending; /* until study_of() has filled in the groups below */

	/* From the last snapshot: */
	const struct group *largest;  /* the largest cache of the largest kind */
	const struct group *dentries; /* if those are that cache; see views/dentries.h */
	const struct group *holder;   /* its largest like holders, if they have a fair part of it */
	const struct group *evidence; /* the largest cluster of objects in that cache */
	const struct group *process;  /* the largest like holders that are processes, or NULL */
	const struct group *usage;    /* all of its memory, of PART_USAGE */

	uint64_t exited_bytes; /* what removed cgroups have left */
	/* From the history of all snapshots: */
	const struct group *rise; /* see group/rises.h */
	/* From its change since the first: */

	const struct group *kind;  /* that grew the most */
	const struct group *grown; /* the cache of that kind that did */
	const struct group *gap;   /* the kind of which the trace misses the most */
	/* From the trace, by kind, cache and function: */
	const struct group *site;	 /* where most is live */
	const struct group *steady_site; /* the largest that grows steadily */

	double steady_rate; /* in bytes a second; 0 if it does not grow steadily */

	bool pays_for_others;
};

struct overview {
	struct report *report;
	Grouping *rows;
	const struct metric *rank; /* the column that orders them */
	const GPtrArray *by_live;  /* the ranking of call sites */
	bool has_history;	   /* there are enough snapshots to say when something grew */
	bool tells_growth;	   /* the snapshots frame the figures */
};

/* The bytes by which a row rose the most. It orders the rows where there is a history. */
extern const struct metric metric_rise;

void overview_init(struct overview *overview, struct report *report);

/* A row is studied when it is first asked about, since a screen has room for few. */
const struct study *study_of(const struct group *row);

/* The change in what memory.stat calls the slab of @row. */
struct cell study_slab_change(const struct overview *overview, const struct group *row);

/* Something always grows a little in the root and in interrupts, so those count only if they lead.
 */
bool study_grows_steadily(const struct group *row);

/* The held bytes of a @part of a row, with what is likely to go with it and is unexplained. */
uint64_t study_likely_bytes(const struct group *alike);

/* The bytes of @kind's change that the trace does not explain. */
double study_gap(const struct group *row, const struct group *kind);

/* Whether the memory controller is on cgroup v1, which has one figure for all kinds. */
bool overview_is_legacy(const struct overview *overview);

static inline bool overview_is_by_container(const struct report *report)
{
	return report->query->keys->len == 1 &&
	       report->query->keys->pdata[0] == &keys[BY_CONTAINER];
}
