/* SPDX-License-Identifier: MIT */
/* Lays one table out in columns that fit the terminal. */
#pragma once

#include "output/output.h"

/* The heading, and then one line for each row. The caller frees them. */
char **grid_lines(const struct table *table, const struct style *style);

/* The call paths to show beneath @row, wrapped. The caller frees the lines. */
GPtrArray *grid_path_lines(const struct table *table, const struct table_row *row,
			   const struct style *style);
