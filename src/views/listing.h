/* SPDX-License-Identifier: MIT */
/* kmem script's lines: one for each event. */
#pragma once

#include <stdio.h>

#include "query/keys.h"

/* @origin has its address. */
void listing_write(FILE *out, const struct lexicon *lexicon, const struct origin *origin,
		   const struct shape *shape, uint64_t time);
