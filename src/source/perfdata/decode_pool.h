/* SPDX-License-Identifier: MIT */
/* Decodes a perf.data's samples on several threads, and passes them on in the file's order. */
#pragma once

#include "source/perf/samples.h"

struct decode_pool;

/* @bindings must outlive it. Only the caller's thread uses @sink. */
struct decode_pool *decode_pool_new(const Bindings *bindings, struct sink *sink);
void decode_pool_free(struct decode_pool *pool);

/* @run lies in @bytes, and is whole samples of one @format. That must outlive the pool. */
void decode_pool_add(struct decode_pool *pool, const struct record_format *format, GBytes *bytes,
		     struct cursor run);

/* perf has passed over every ring, so nothing is left that is older than the previous pass. */
void decode_pool_end_round(struct decode_pool *pool);

/* Passes on the rest. */
struct sample_totals decode_pool_finish(struct decode_pool *pool);
