/* SPDX-License-Identifier: MIT */
/* Opens the inputs of a report, and makes one stretch of time of a host's successive captures. */
#pragma once

#include "cli/input.h"

/*
 * Adds to @inputs one for each of @paths, but only one for all that kmem watch and kmem snapshot
 * wrote in one boot. Where a later input says what the same host holds, an earlier is superseded.
 */
bool stretches_open(char **paths, const struct import_options *import, GPtrArray *inputs,
		    GError **error);
