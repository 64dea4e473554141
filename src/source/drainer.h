/* SPDX-License-Identifier: MIT */
/* A thread that empties some rings, in rounds, and ends each round with a watermark. */
#pragma once

#include "model/sink.h"

/* Some rings of one source. Once the thread runs, only it calls these. */
struct tap {
	int fd; /* readable when a ring is filling */
	void (*start)(struct tap *tap);
	/* Empties the rings. No event older than the result can come later. */
	uint64_t (*drain)(struct tap *tap);
	/* Hands over what the round collected, and the loss so far. */
	void (*flush)(struct tap *tap);
	/* Stops the events. One more drain and flush follow. */
	void (*stop)(struct tap *tap);
	void (*free)(struct tap *tap);
};

struct drainer;

struct drainer *drainer_new(struct sink *sink);
/* Waits for the thread, which must have been told to stop, and frees the taps. */
void drainer_free(struct drainer *drainer);

struct sink *drainer_sink(const struct drainer *drainer);
void drainer_add(struct drainer *drainer, struct tap *tap);

/* The taps are on when this returns. */
void drainer_start(struct drainer *drainer);

/* Does not wait. The sink gets the watermark FUNNEL_DONE last. */
void drainer_stop(struct drainer *drainer);
