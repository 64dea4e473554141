/* SPDX-License-Identifier: MIT */
/* Shows the OOM kills among a report's rows, and the moment that --at chose. */
#pragma once

#include "group/report.h"

/* Adds their number, and that moment, to the summary. */
void kills_summarize(const struct report *report);

/* Whether the limit that ran out is that of the victim's container alone. */
bool kills_hit_own_limit(const struct oom_kill *kill);

/* Tells people of the first and the last, above the tables. */
void kills_announce(const struct report *report);

void kills_add_table(const struct report *report);
