/* SPDX-License-Identifier: MIT */
/* The rows of a recording's overview, in the order in which to look into them. */
#pragma once

#include "group/report.h"

/* What is known of each row beyond its sums. Each group is one of a finer grouping, or NULL. */
struct suspect {
	double weight;
	double steady_rate; /* in bytes a second; 0 if it does not grow steadily */
	uint64_t steady_objects;
	const struct note *kill; /* the first OOM kill in it */
	bool hit_own_limit;	 /* then, and not one that it shares with others */
	bool shares_a_kill;	 /* it is under a limit that some kill was for */
	uint64_t exited_bytes;	 /* of what it holds, the part that removed cgroups have left */
	bool pays_for_others;
	const struct group *site; /* by kind, cache and function: where most of it is live */
	const struct group *domains_site; /* for programs: the same, within the query's domain */
	const struct group *kind;	  /* that grew the most */
	const struct group *gap;	  /* the kind of which the trace misses the most */
	const struct group *grown; /* by kind and cache: the snapshots' largest change in @kind */
	const struct group *held;  /* likewise the largest holding */
};

struct suspects {
	Grouping *rows;
	const char *domain; /* that the call sites are taken from */
	bool tells_growth;  /* the snapshots frame the figures */
};

struct suspects suspects_find(struct report *report);

static inline struct suspect *suspect_of(const struct group *group)
{
	return group->sums.own;
}

/* Whether @row is a container that grows steadily. */
bool suspects_is_leak(const struct group *row);

/* The value of a key of a finer group. It is valid until the next value. */
const char *suspects_text(const struct report *report, const struct group *group, enum key_id id);

/* The bytes of @kind's change that the trace does not explain. */
double suspects_gap(const struct group *row, const struct group *kind);
