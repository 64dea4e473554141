/* SPDX-License-Identifier: MIT */
/* Makes rows of a capture's last snapshot, with the change since its first. */
#pragma once

#include "query/query.h"

typedef struct snapshot_rows {
	GArray *rows;
	GPtrArray *notes; /* of the rows that no note of the capture stands for */
} SnapshotRows;

/* NULL if the capture has no snapshot, or if the query leaves it out. */
SnapshotRows *snapshot_rows_new(const Query *query, struct catalog *catalog);
void snapshot_rows_free(SnapshotRows *snapshot);

/* Adds a row that holds nothing, for the @payer of @cgroup. It is valid until the next one. */
struct row *snapshot_rows_add(SnapshotRows *snapshot, const struct cgroup *cgroup,
			      enum payer_type payer, enum kind kind);

/* Keeps those that pass -G and the query's filters. */
void snapshot_rows_filter(SnapshotRows *snapshot, const Query *query,
			  const struct key_formatter *formatter);
