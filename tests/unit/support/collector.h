/* SPDX-License-Identifier: MIT */
/* A sink that keeps all that it gets. */
#pragma once

#include "model/sink.h"

typedef struct collector {
	struct sink sink;
	GPtrArray *notes;
	GPtrArray *batches;
	GArray *watermarks; /* of uint64_t */
} Collector;

Collector *collector_new(void);
void collector_free(Collector *collector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Collector, collector_free)
