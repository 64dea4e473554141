/* SPDX-License-Identifier: MIT */
/* Makes rows of a snapshot's notes. */
#pragma once

#include "query/query.h"

/*
 * A struct row for each note that has a figure and passes the query's filters, for the caller to
 * unref. Its bytes are in held_bytes, and its count in held. NULL if @catalog has no snapshot, or
 * one that does not join this query.
 */
GArray *snapshot_rows_new(const Query *query, struct catalog *catalog,
			  const struct key_formatter *formatter);
