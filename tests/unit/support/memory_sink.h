/* SPDX-License-Identifier: MIT */
/* A sink that keeps all that it gets. */
#pragma once

#include "model/sink.h"

typedef struct memory_sink {
	struct sink sink;
	GPtrArray *notes;
	GPtrArray *batches;
	GArray *watermarks; /* of uint64_t */
} MemorySink;

MemorySink *memory_sink_new(void);
void memory_sink_free(MemorySink *kept);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MemorySink, memory_sink_free)
