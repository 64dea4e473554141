/* SPDX-License-Identifier: MIT */
/* A thread that empties some rings, in rounds, and ends each round with a watermark. */
#pragma once

#include "model/sink.h"

/* Some rings of one source. Once the thread runs, only it calls these. */
struct ring_reader {
	int fd; /* readable when a ring is filling */
	void (*start)(struct ring_reader *reader);
	/* Empties the rings. No event older than the result can come later. */
	uint64_t (*drain)(struct ring_reader *reader);
	/* Hands over what the round collected, and the loss so far. */
	void (*flush)(struct ring_reader *reader);
	/* Stops the events. One more drain and flush follow. */
	void (*stop)(struct ring_reader *reader);
	void (*free)(struct ring_reader *reader);
	uint64_t perf_bytes; /* the kernel's pages that its perf rings take */
};

struct drainer;

/* With idle rings, a round lasts for @round nanoseconds. */
struct drainer *drainer_new(struct sink *sink, uint64_t round);
/* Waits for the thread, which must have been told to stop, and frees the readers. */
void drainer_free(struct drainer *drainer);

struct sink *drainer_sink(const struct drainer *drainer);
void drainer_add(struct drainer *drainer, struct ring_reader *reader);

/* The sum over its readers. */
uint64_t drainer_perf_bytes(const struct drainer *drainer);

/* The readers are on when this returns. */
void drainer_start(struct drainer *drainer);

/* Does not wait. The sink gets the watermark PRODUCER_DONE last. */
void drainer_stop(struct drainer *drainer);
