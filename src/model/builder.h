/* SPDX-License-Identifier: MIT */
/* Collects one CPU's events into batches, storing each distinct shape once. */
#pragma once

#include "model/sink.h"

struct builder;

/* Full batches go to @sink, which must outlive the builder. */
struct builder *builder_new(uint32_t cpu, struct sink *sink);
void builder_free(struct builder *builder);

/* Events may arrive slightly out of order. */
void builder_add(struct builder *builder, uint64_t time, uint64_t address,
		 const struct shape *shape);

/* Hands over what has been collected, if anything. */
void builder_flush(struct builder *builder);
