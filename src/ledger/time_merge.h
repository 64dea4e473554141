/* SPDX-License-Identifier: MIT */
/*
 * Merges the CPUs' batches into one stream in order of time, with the tasks kept in step.
 *
 * Each batch is in order within itself, and a watermark promises that nothing older will follow. So
 * batches wait in a heap, by the time of their next event, and leave up to each watermark. A change
 * to a task is applied after all older events, and before any of its own time. Of events with equal
 * times, the one whose batch came first leaves first. What waits is bounded: past the bound, the
 * oldest events leave early. No event is ever dropped. One that arrives after a younger one has
 * left is counted as late.
 */
#pragma once

#include "model/catalog.h"
#include "model/sink.h"
#include "model/tasks.h"

/* A batch on its way out. */
struct pending_batch {
	struct batch *batch;
	void *memo; /* for the consumer: memo_size zeroed bytes for each shape */
	const struct event *next;
	uint64_t serial;
};

struct time_merge_client {
	struct catalog *catalog; /* gets the definitions */
	struct tasks *tasks;	 /* is up to date for each event of a call */
	size_t memo_size;
	/* Gets the next events in order of time: those of @pending from @first up to @end. */
	void (*events)(void *data, const struct pending_batch *pending, const struct event *first,
		       const struct event *end);
	void *data;
	/* Optional. Hears of each NOTE_RESUMED and NOTE_CULLED, in step with the events. */
	void (*samples_changed)(void *data, const struct note *note);
};

struct time_merge;

struct time_merge *time_merge_new(const struct time_merge_client *client);
void time_merge_free(struct time_merge *merge);

/* Lowers the bound on what may wait for a watermark. */
void time_merge_limit_memory(struct time_merge *merge, size_t bytes);

/* Events are released as watermarks allow. */
struct sink *time_merge_sink(struct time_merge *merge);
/* Releases the rest. */
void time_merge_finish(struct time_merge *merge);

/* The latest watermark or released event. */
uint64_t time_merge_time(const struct time_merge *merge);
/* Events that came after a younger one had been released. They are released all the same. */
uint64_t time_merge_late(const struct time_merge *merge);
