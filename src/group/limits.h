/* SPDX-License-Identifier: MIT */
/* The memory limit that stands over all of a group's cgroups. */
#pragma once

#include "group/report.h"

/* Groups a snapshot's holdings by @list, ready for limits_of(). */
Grouping *limits_group_holdings(const struct report *report, const GPtrArray *list);

/*
 * The lowest limit of those of its own cgroups that have all the others below them. Null if there
 * is none, as for a group of several containers.
 */
struct cell limits_of(const struct group *group);

/* A limit is nearly reached once this share of it is taken by what the kernel cannot drop. */
#define LIMITS_NEARLY_FULL 0.8

struct binding_limit {
	const struct note *note; /* NULL if there is none, or if the snapshot lacks its use */
	const char *path;	 /* of its cgroup */
	bool is_shared;		 /* with cgroups that are not the group's */
};

/*
 * The limit that matters most to such a group: the fullest over it that is nearly reached, or else
 * its own, or else that of the cgroup right above it, such as its pod.
 */
struct binding_limit limits_binding(const struct group *group);

/* From 0 to 1. */
static inline double limits_fullness(struct binding_limit limit)
{
	return limit.note ?
		       (double)limit.note->limit.in_use / (double)MAX(limit.note->limit.bytes, 1) :
		       0;
}
