/* SPDX-License-Identifier: MIT */
/* The memory limits that stand over all of a group's cgroups. */
#pragma once

#include "group/report.h"

/* A limit is nearly reached once this share of it is taken by what the kernel cannot drop. */
#define LIMITS_NEARLY_FULL 0.8
#define NO_LIMIT UINT64_MAX

struct limit {
	const struct row *row; /* of PART_LIMITS, or NULL for no limit */
	bool is_shared;	       /* with cgroups that are not the group's */
};

struct limits {
	/*
	 * The limit that matters most: the fullest that is nearly reached, or else the group's own,
	 * or else that of the cgroup right above it, such as its pod. Only those whose use is known
	 * count.
	 */
	struct limit binding;
	/* These three may be NO_LIMIT. */
	uint64_t own; /* the lowest that is not shared */
	uint64_t lowest;
	uint64_t room; /* how much more fits before any is reached with nothing left to drop */
};

struct limits limits_over(const struct group *group);

/* From 0 to 1. */
static inline double limits_fullness(struct limit limit)
{
	return limit.row ? (double)row_figure(limit.row, "in_use") /
				   (double)MAX(row_figure(limit.row, "limit"), 1) :
			   0;
}
