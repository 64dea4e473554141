/* SPDX-License-Identifier: MIT */
/*
 * Carries the output of many threads to one. It holds a bounded amount: past that the producers
 * wait, their rings fill, and the kernel counts the loss.
 */
#pragma once

#include "model/sink.h"

/* A producer's last watermark. */
#define PRODUCER_DONE UINT64_MAX

struct merge_queue;

struct merge_queue *merge_queue_new(void);
void merge_queue_free(struct merge_queue *queue);

/* Lowers the bound. It comes before any producer runs. */
void merge_queue_limit(struct merge_queue *queue, size_t bytes);

/* A sink for one more thread, whose watermarks hold back the queue's. The queue owns it. */
struct sink *merge_queue_add_producer(struct merge_queue *queue);

/* A sink for notes alone, which any thread may use and which never waits. */
struct sink *merge_queue_notes(struct merge_queue *queue);

/*
 * Gives @sink what has arrived, after waiting up to @wait nanoseconds for something. Returns false
 * once every producer is done.
 */
bool merge_queue_deliver(struct merge_queue *queue, struct sink *sink, uint64_t wait);
