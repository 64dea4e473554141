/* SPDX-License-Identifier: MIT */
/* Collects one CPU's events into batches, storing each distinct shape once. */
#pragma once

#include "model/sink.h"

struct builder;

/* Full batches go to @sink, which must outlive the builder. */
struct builder *builder_new(uint32_t cpu, struct sink *sink);
void builder_free(struct builder *builder);

/* Stands for a shape until its batch is handed over. Zeroed, it stands for none. */
struct shape_mark {
	uint64_t batch : 48;
	uint64_t index : 16;
};

/* Events may arrive slightly out of order. */
struct shape_mark builder_add(struct builder *builder, uint64_t time, uint64_t address,
			      const struct shape *shape);

/* A short cut for an event of a marked shape. If it returns false, use builder_add(). */
bool builder_repeat(struct builder *builder, uint64_t time, uint64_t address,
		    struct shape_mark mark);

/* Hands over what has been collected, if anything. */
void builder_flush(struct builder *builder);
