/* SPDX-License-Identifier: MIT */
/* A snapshot's dentries, for the views that tell of them. */
#pragma once

#include "group/report.h"

/* Groups them by @list. A group's children are its directories, with the fullest first. */
Grouping *dentries_group(const struct report *report, const GPtrArray *list);

/* Of a group of that grouping. NULL if no directory of it is known. */
const struct group *dentries_top(const struct group *group);

/* The path of a group that dentries_top() gave, or NULL for NULL. */
const char *dentries_directory(const struct group *top);
