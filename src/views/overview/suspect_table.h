/* SPDX-License-Identifier: MIT */
/* The main table of a recording's overview. */
#pragma once

#include "views/overview/suspects.h"

/* Adds the table, with no rows yet, and the hint that it may need. */
struct table *suspect_table_begin(struct report *report, const struct suspects *suspects);

/* Adds @usual rows, or all if that is 0, unless the user has given a limit. */
void suspect_table_fill(struct report *report, const struct suspects *suspects, struct table *table,
			unsigned int usual);
