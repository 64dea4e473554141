/* SPDX-License-Identifier: MIT */
/* The parts of --view=frag that a snapshot gives. Each does nothing where it lacks them. */
#pragma once

#include "group/report.h"

/* Adds the verdict on huge blocks, and the table "blockers". */
void blocks_add_blockers(const struct report *report, unsigned int usual);

/* Adds the table "sparse_slabs". */
void blocks_add_sparse_slabs(const struct report *report, unsigned int usual);
