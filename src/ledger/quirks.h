/* SPDX-License-Identifier: MIT */
/* What kmem knows about the slab's ways. Captures store events as seen, so a fix here mends them.
 */
#pragma once

#include "ledger/ledger.h"

/* Whether this is a failure that kvmalloc made up for with vmalloc. */
bool quirks_is_first_attempt(const struct catalog *catalog, const struct event_type *type,
			     const struct shape *shape);

enum quirk quirks_of(const struct catalog *catalog, const struct event_type *type,
		     const struct shape *shape);

/* Whether objects from @function are known to go through bulk or RCU frees. */
bool quirks_frees_out_of_sight(const char *function);
