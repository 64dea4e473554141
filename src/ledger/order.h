/* SPDX-License-Identifier: MIT */
/* Merges the CPUs' batches into one stream in order of time, with the tasks kept in step. */
#pragma once

#include "model/catalog.h"
#include "model/sink.h"
#include "model/tasks.h"

/* A batch on its way out. */
struct run {
	struct batch *batch;
	void *memo; /* for the consumer: memo_size zeroed bytes for each shape */
	const struct event *next;
	uint64_t serial;
};

struct order_client {
	struct catalog *catalog; /* gets the definitions */
	struct tasks *tasks;	 /* is up to date for each event of a call */
	size_t memo_size;
	/* Gets the next events in order of time: those of @run from @first up to @end. */
	void (*events)(void *data, const struct run *run, const struct event *first,
		       const struct event *end);
	void *data;
};

struct order;

struct order *order_new(const struct order_client *client);
void order_free(struct order *order);

/* Lowers the bound on what may wait for a watermark. */
void order_limit_memory(struct order *order, size_t bytes);

/* Events are released as watermarks allow. */
struct sink *order_sink(struct order *order);
/* Releases the rest. */
void order_finish(struct order *order);

/* The latest watermark or released event. */
uint64_t order_time(const struct order *order);
/* Events that came after a younger one had been released. They are released all the same. */
uint64_t order_late(const struct order *order);
