/* SPDX-License-Identifier: MIT */
/* The clusters of a snapshot's sampled objects, by what they point at. */
#pragma once

#include "group/report.h"

/* The texts of PART_OBJECTS that tell clusters apart. */
#define EVIDENCE_TEXTS NAMES("evidence", "symbol", "module")

/* The percentage of the holdings of a @cache that a @cluster has. */
double evidence_share(const struct group *cluster, const struct group *cache);

/* "point at arp_tbl", with the module if it has one. The document owns it, and the next. */
const char *evidence_words(const struct report *report, const struct group *cluster);

/* "about 96% point at arp_tbl". */
const char *evidence_sentence(const struct report *report, const struct group *cluster,
			      const struct group *cache);
