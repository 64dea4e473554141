/* SPDX-License-Identifier: MIT */
/* Says in people's words what a row of the overview is made of. The document owns the texts. */
#pragma once

#include "views/overview/study.h"

/* What @row has gained the most of, or else what it holds the most of. NULL if it has nothing. */
const char *words_for_row(struct report *report, const struct group *row);

/* One more line for beneath @row, or NULL. */
const char *words_remark(const struct report *report, const struct group *row);

/* The value of its first key. */
const char *words_name(const struct report *report, const struct group *row);

/* "web grows steadily, by 12 KiB/s, in do_eventfd". */
const char *words_for_steady_growth(const struct report *report, const struct group *row);

/* The call path that a sample found for @row's growth, with its estimate. NULL if there is none. */
const char *words_path(const struct report *report, const struct group *row);

/* How many of its allocations failed, where, and for large ones their order and the cause. */
const char *words_for_failures(const struct report *report, const struct group *row);
