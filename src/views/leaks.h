/* SPDX-License-Identifier: MIT */
/* The findings of --view=leaks, for the page. */
#pragma once

#include "group/report.h"

/* Adds the table "leaks": the first call paths that grow steadily, by container. */
void leaks_add_growing(const struct report *report, unsigned int limit);
