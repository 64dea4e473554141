/* SPDX-License-Identifier: MIT */
/* kmem script's lines: one for each event. */
#pragma once

#include <stdio.h>

#include "views/view.h"

/* It plans the analysis whose events are listed, and draws nothing. */
extern const struct view view_listing;

/* @attribution has its address. */
void listing_write(FILE *out, const struct key_formatter *formatter,
		   const struct attribution *attribution, const struct shape *shape, uint64_t time);
