/* SPDX-License-Identifier: MIT */
/* Decodes a perf.data's samples on several threads, and passes them on in the file's order. */
#pragma once

#include "source/perf/samples.h"

struct mill;

/* @bindings must outlive it. Only the caller's thread uses @sink. */
struct mill *mill_new(const Bindings *bindings, struct sink *sink);
void mill_free(struct mill *mill);

/* Copies @run, which is whole samples of one @layout. That must outlive the mill. */
void mill_add(struct mill *mill, const struct record_layout *layout, struct cursor run);

/* perf has passed over every ring, so nothing is left that is older than the previous pass. */
void mill_end_round(struct mill *mill);

/* Passes on the rest. */
struct sample_totals mill_finish(struct mill *mill);
