/* SPDX-License-Identifier: MIT */
/* kmem stat's counts by cgroup: each interval's own, and the running totals. */
#pragma once

#include "document/document.h"
#include "ledger/analysis.h"

typedef struct tally Tally;

/* @analysis knows the cgroups. Only paths that match @pattern count, if there is one. */
Tally *tally_new(struct analysis *analysis, GRegex *pattern);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* @attribution needs its cgroup or its interrupt flag only. NULL is what found the kernel's map
 * full. */
void tally_add(Tally *tally, const struct attribution *attribution,
	       const struct counters *counters);

/* Moves over whatever the analysis itself has counted. */
void tally_take_buckets(Tally *tally);

/* The interval that is ending, or with @running the totals. Valid until the next interval begins.
 */
Document *tally_draw(const Tally *tally, bool running, bool for_people);

/* Begins the next interval, without the dead cgroups, whose last counts have now been given. */
void tally_next(Tally *tally);
