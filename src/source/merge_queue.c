/* SPDX-License-Identifier: MIT */
#include "source/merge_queue.h"

#define BASE_BYTES (48U << 20)
#define BYTES_PER_PRODUCER (8U << 20)

struct producer {
	struct sink sink;
	struct merge_queue *queue;
	uint64_t watermark; /* as far as the consumer has come */
};

/* A note, a batch, or else a producer's watermark. */
struct item {
	struct note *note;
	struct batch *batch;
	struct producer *producer;
	uint64_t watermark;
};

struct merge_queue {
	GMutex lock;
	GCond changed;
	GArray *items;
	size_t bytes, most_bytes;
	struct producer anyone;
	GPtrArray *producers;
	uint64_t watermark;
};

static void push(struct sink *sink, struct item item, size_t bytes)
{
	struct merge_queue *queue = ((struct producer *)sink)->queue;

	g_mutex_lock(&queue->lock);
	while (!item.note &&
	       queue->bytes > MIN(queue->most_bytes,
				  BASE_BYTES + BYTES_PER_PRODUCER * queue->producers->len))
		g_cond_wait(&queue->changed, &queue->lock);
	g_array_append_val(queue->items, item);
	queue->bytes += bytes + sizeof(item);
	if (item.producer)
		g_cond_broadcast(&queue->changed);
	g_mutex_unlock(&queue->lock);
}

static void take_note(struct sink *sink, const struct note *note)
{
	push(sink, (struct item){ .note = note_copy(note) }, note_bytes(note));
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	push(sink, (struct item){ .batch = batch }, batch_bytes(batch));
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	push(sink, (struct item){ .producer = (struct producer *)sink, .watermark = time }, 0);
}

struct merge_queue *merge_queue_new(void)
{
	struct merge_queue *queue = g_new0(struct merge_queue, 1);

	g_mutex_init(&queue->lock);
	g_cond_init(&queue->changed);
	queue->items = g_array_new(FALSE, FALSE, sizeof(struct item));
	queue->producers = g_ptr_array_new_with_free_func(g_free);
	queue->most_bytes = SIZE_MAX;
	queue->anyone = (struct producer){ .sink.note = take_note, .queue = queue };
	return queue;
}

void merge_queue_free(struct merge_queue *queue)
{
	if (!queue)
		return;
	for (unsigned int i = 0; i < queue->items->len; i++) {
		g_free(g_array_index(queue->items, struct item, i).note);
		batch_free(g_array_index(queue->items, struct item, i).batch);
	}
	g_array_unref(queue->items);
	g_ptr_array_unref(queue->producers);
	g_cond_clear(&queue->changed);
	g_mutex_clear(&queue->lock);
	g_free(queue);
}

void merge_queue_limit(struct merge_queue *queue, size_t bytes)
{
	queue->most_bytes = bytes;
}

struct sink *merge_queue_add_producer(struct merge_queue *queue)
{
	struct producer *producer = g_new(struct producer, 1);

	*producer = (struct producer){ { take_note, take_batch, take_watermark }, queue };
	g_ptr_array_add(queue->producers, producer);
	return &producer->sink;
}

struct sink *merge_queue_notes(struct merge_queue *queue)
{
	return &queue->anyone.sink;
}

static void advance(struct merge_queue *queue, struct sink *sink)
{
	uint64_t lowest = PRODUCER_DONE;

	for (unsigned int i = 0; i < queue->producers->len; i++)
		lowest = MIN(lowest, ((struct producer *)queue->producers->pdata[i])->watermark);
	if (lowest > queue->watermark && lowest != PRODUCER_DONE)
		sink_watermark(sink, lowest);
	queue->watermark = MAX(queue->watermark, lowest);
}

bool merge_queue_deliver(struct merge_queue *queue, struct sink *sink, uint64_t wait)
{
	g_autoptr(GArray) items = NULL;

	g_mutex_lock(&queue->lock);
	if (!queue->items->len && wait)
		g_cond_wait_until(&queue->changed, &queue->lock,
				  g_get_monotonic_time() + (gint64)(wait / 1000));
	items = queue->items;
	queue->items = g_array_new(FALSE, FALSE, sizeof(struct item));
	queue->bytes = 0;
	g_cond_broadcast(&queue->changed);
	g_mutex_unlock(&queue->lock);

	for (unsigned int i = 0; i < items->len; i++) {
		const struct item *item = &g_array_index(items, struct item, i);

		if (item->note) {
			sink_note(sink, item->note);
			g_free(item->note);
		} else if (item->batch) {
			sink_batch(sink, item->batch);
		} else {
			item->producer->watermark = item->watermark;
			advance(queue, sink);
		}
	}
	return queue->watermark != PRODUCER_DONE;
}
