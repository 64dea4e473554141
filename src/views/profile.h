/* SPDX-License-Identifier: MIT */
/* Call paths and their weights, which flame graphs are made from. */
#pragma once

#include "group/report.h"

/* Adds the tables "rows", "keys" and "paths". Paths get @path_fields. */
void profile_add(struct report *report, const GPtrArray *ranking, const GPtrArray *fields,
		 const GPtrArray *path_fields);
