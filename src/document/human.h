/* SPDX-License-Identifier: MIT */
/* Numbers as people read them. Each function appends to @out. */
#pragma once

#include "document/cell.h"

void human_bytes(GString *out, double bytes);
/* "114 / 128 MiB": both in the unit of the @whole. */
void human_part(GString *out, double part, double whole);
/* In full up to six digits, and then as 4.1M. */
void human_count(GString *out, double count);

/* A value of any unit but UNIT_SERIES, safe for a terminal. */
void human_cell(GString *out, struct cell cell, enum unit unit, bool utf8);

/* A series in at most @width columns, scaled to its highest value. */
void human_sparkline(GString *out, struct cell series, unsigned int width, bool utf8);
