/* SPDX-License-Identifier: MIT */
/* The commands that look closer at the overview's rows. The document owns them. */
#pragma once

#include "views/overview/verdict.h"

/* For the first of the @verdicts about which there is more to learn, or else NULL. */
const char *next_step(const struct overview *overview, const struct verdict verdicts[VERDICTS]);

/* For a @row that grows steadily. */
const char *next_step_for_leak(const struct report *report, const struct group *row);

/* For the moment of the first OOM kill in @row, or in any if that is NULL. */
const char *next_step_for_kill(const struct overview *overview, const struct group *row);

/* The option that gives another view of this report the same domain, after a space. Or "". */
const char *next_step_domain(const struct report *report);
