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
