/* SPDX-License-Identifier: MIT */
/*
 * Growth: what a container gained in kernel memory of all kinds, with each byte counted once.
 *
 * A row of the trace grows by what is live in it. The snapshots give the change of each account:
 * of each memory cgroup, of those that were removed from below it, and of nobody. Each traced byte
 * is taken out of the account that holds it, and the rest of the account's change becomes a row of
 * its own. So a container with an account grows by its held_change and by what it allocated that
 * nobody pays for, and one without an account by what the trace saw of it.
 */
#pragma once

#include "ledger/analysis.h"

/*
 * Sets the counters of growth in the analysis's rows, whose doubtful bytes must be
 * known. It adds the accounts' rows to those of the snapshot, which must not be filtered yet.
 */
void growth_reckon(struct analysis *analysis);
