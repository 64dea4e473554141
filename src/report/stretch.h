/* SPDX-License-Identifier: MIT */
/* Opens the inputs of a report, and makes one stretch of time of a host's successive captures. */
#pragma once

#include "report/time_range.h"

/*
 * Adds to @inputs one for each of @paths, but only one for all that kmem watch and kmem snapshot
 * wrote in one boot. A directory stands for its captures.
 */
bool stretches_open(char **paths, const struct import_options *import, GPtrArray *inputs,
		    GError **error);

/*
 * Removes the inputs that have nothing to say of @range. Of the rest, an earlier one is superseded
 * where a later one says what the same host holds.
 */
void stretches_narrow(GPtrArray *inputs, const struct time_range *range);
