/* SPDX-License-Identifier: MIT */
/* How a stage hands a recording to the next one, without knowing what that is. */
#pragma once

#include "model/event.h"
#include "model/schema.h"

struct sink {
	/* The note is only lent. */
	void (*note)(struct sink *sink, const struct note *note);
	/* The sink takes the batch. */
	void (*batch)(struct sink *sink, struct batch *batch);
	/* A promise that no later batch or note is older than @time. */
	void (*watermark)(struct sink *sink, uint64_t time);
	/* Where a stage sends its output. What it has no function for goes there as it is. */
	struct sink *next;
	/* Optional. The first passes on what the stage still holds back, as no more will come. */
	void (*finish)(struct sink *sink);
	void (*free)(struct sink *sink);
};

static inline void sink_note(struct sink *sink, const struct note *note)
{
	while (!sink->note)
		sink = sink->next;
	sink->note(sink, note);
}

static inline void sink_batch(struct sink *sink, struct batch *batch)
{
	while (!sink->batch)
		sink = sink->next;
	sink->batch(sink, batch);
}

static inline void sink_watermark(struct sink *sink, uint64_t time)
{
	while (!sink->watermark)
		sink = sink->next;
	sink->watermark(sink, time);
}

/* Stores a warning for every report to show. @incomplete says that data is missing. */
void sink_warn(struct sink *sink, bool incomplete, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Stores a line for kmem info. */
void sink_fact(struct sink *sink, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
