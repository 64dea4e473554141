/* SPDX-License-Identifier: MIT */
/* A snapshot's dentries, for the views that tell of them. */
#pragma once

#include "group/report.h"

/* The fullest directory of those that @group has dentries in. NULL if none is known. */
const struct group *dentries_top(const struct report *report, const struct group *group);

/* The path of such a directory, or NULL for NULL. */
static inline const char *dentries_directory(const struct group *top)
{
	return top ? row_text(top->first, "directory") : NULL;
}
