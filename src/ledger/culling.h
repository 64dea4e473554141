/* SPDX-License-Identifier: MIT */
/*
 * Follows the recorder in giving up live samples. What they added to the counts of allocations
 * stays, since those were right as they stood.
 */
#pragma once

#include "ledger/buckets.h"
#include "ledger/ledger.h"

/* @note is a NOTE_CULLED. */
void culling_apply(struct ledger *ledger, struct buckets *buckets, const struct catalog *catalog,
		   const struct note *note);
