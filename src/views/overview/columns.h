/* SPDX-License-Identifier: MIT */
/* The overview's one list of columns, for every format. */
#pragma once

#include "views/overview/study.h"

/* Fills the empty @table with @rows. People do not get the columns that are null in all of them. */
void columns_fill(const struct overview *overview, struct table *table, const GPtrArray *rows);
