/* SPDX-License-Identifier: MIT */
/* Where the slab's events mislead. Captures store them as seen, so a fix here mends old ones. */
#pragma once

#include "ledger/ledger.h"

/* Whether the event has its task pay for an object that nobody paid for so far. */
bool quirks_is_late_charge(const struct event_type *type, const struct shape *shape);

/* Whether this is a failure that kvmalloc made up for with vmalloc. */
bool quirks_is_first_attempt(const struct catalog *catalog, const struct event_type *type,
			     const struct shape *shape);

enum quirk quirks_of(const struct catalog *catalog, const struct event_type *type,
		     const struct shape *shape);

/* Whether objects from @function are known to go through bulk or RCU frees. */
bool quirks_frees_out_of_sight(const char *function);
