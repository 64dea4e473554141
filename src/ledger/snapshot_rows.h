/* SPDX-License-Identifier: MIT */
/* Makes rows of a capture's last snapshot, with the change since its first. */
#pragma once

#include "query/plan.h"

/* False if the capture has no snapshot, or if the plan leaves it out. */
bool snapshot_rows_join(const Plan *plan, const struct catalog *catalog);

/* Returns an array of struct row, which borrows from @catalog. @kills holds struct oom_kill. */
GArray *snapshot_rows_new(const Plan *plan, struct catalog *catalog, const GArray *kills);

/* Adds a holding of nothing, for @cgroup. It is valid until the next row is added. */
struct row *snapshot_rows_add(GArray *rows, const struct cgroup *cgroup, enum payer_type paid_by,
			      enum kind kind);

/* Gives @set each of @rows that passes -G and the query's filters, and all of the limits. */
void snapshot_rows_select(GArray *rows, const Query *query, struct row_set *set);
