/* SPDX-License-Identifier: MIT */
/* Live bytes over time. */
#pragma once

#include "group/report.h"

/* Adds a table with a series for each of the @limit groups by @list that rose the highest. */
struct table *timeline_add(struct report *report, const char *name, const GPtrArray *list,
			   GPtrArray *fields, unsigned int limit);
