/* SPDX-License-Identifier: MIT */
/* The memory limits that stand over all of a group's cgroups. */
#pragma once

#include "group/report.h"

/* A limit is nearly reached once this share of it is taken by what the kernel cannot drop. */
#define LIMITS_NEARLY_FULL 0.8

struct limit {
	const struct row *row; /* of PART_LIMITS, or NULL for no limit */
	unsigned int level;    /* how far above the group's cgroups it is */
	bool is_shared;	       /* with cgroups that are not the group's */
};

/* All of them, with the nearest first. The caller frees the array. */
GArray *limits_over(const struct group *group);

/* The lowest that is the group's own. Null if there is none, as for several containers. */
struct cell limits_of(const struct group *group);

/*
 * The limit that matters most to a group: the fullest over it that is nearly reached, or else its
 * own, or else that of the cgroup right above it, such as its pod. Only those whose use is known
 * count.
 */
struct limit limits_binding(const struct group *group);

/* From 0 to 1. */
static inline double limits_fullness(struct limit limit)
{
	return limit.row ? (double)row_figure(limit.row, "in_use") /
				   (double)MAX(row_figure(limit.row, "limit"), 1) :
			   0;
}
