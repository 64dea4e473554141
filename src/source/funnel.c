/* SPDX-License-Identifier: MIT */
#include "source/funnel.h"

#define BASE_BYTES (48U << 20)
#define BYTES_PER_PRODUCER (8U << 20)

struct producer {
	struct sink sink;
	struct funnel *funnel;
	uint64_t watermark; /* as far as the consumer has come */
};

/* A note, a batch, or else a producer's watermark. */
struct item {
	struct note *note;
	struct batch *batch;
	struct producer *producer;
	uint64_t watermark;
};

struct funnel {
	GMutex lock;
	GCond changed;
	GArray *items;
	size_t bytes;
	struct producer anyone;
	GPtrArray *producers;
	uint64_t watermark;
};

static void push(struct sink *sink, struct item item, size_t bytes)
{
	struct funnel *funnel = ((struct producer *)sink)->funnel;

	g_mutex_lock(&funnel->lock);
	while (!item.note &&
	       funnel->bytes > BASE_BYTES + BYTES_PER_PRODUCER * funnel->producers->len)
		g_cond_wait(&funnel->changed, &funnel->lock);
	g_array_append_val(funnel->items, item);
	funnel->bytes += bytes + sizeof(item);
	if (item.producer)
		g_cond_broadcast(&funnel->changed);
	g_mutex_unlock(&funnel->lock);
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

struct funnel *funnel_new(void)
{
	struct funnel *funnel = g_new0(struct funnel, 1);

	g_mutex_init(&funnel->lock);
	g_cond_init(&funnel->changed);
	funnel->items = g_array_new(FALSE, FALSE, sizeof(struct item));
	funnel->producers = g_ptr_array_new_with_free_func(g_free);
	funnel->anyone = (struct producer){ .sink.note = take_note, .funnel = funnel };
	return funnel;
}

void funnel_free(struct funnel *funnel)
{
	if (!funnel)
		return;
	for (unsigned int i = 0; i < funnel->items->len; i++) {
		g_free(g_array_index(funnel->items, struct item, i).note);
		batch_free(g_array_index(funnel->items, struct item, i).batch);
	}
	g_array_unref(funnel->items);
	g_ptr_array_unref(funnel->producers);
	g_cond_clear(&funnel->changed);
	g_mutex_clear(&funnel->lock);
	g_free(funnel);
}

struct sink *funnel_add_producer(struct funnel *funnel)
{
	struct producer *producer = g_new(struct producer, 1);

	*producer = (struct producer){ { take_note, take_batch, take_watermark }, funnel };
	g_ptr_array_add(funnel->producers, producer);
	return &producer->sink;
}

struct sink *funnel_notes(struct funnel *funnel)
{
	return &funnel->anyone.sink;
}

static void advance(struct funnel *funnel, struct sink *sink)
{
	uint64_t lowest = FUNNEL_DONE;

	for (unsigned int i = 0; i < funnel->producers->len; i++)
		lowest = MIN(lowest, ((struct producer *)funnel->producers->pdata[i])->watermark);
	if (lowest > funnel->watermark && lowest != FUNNEL_DONE)
		sink_watermark(sink, lowest);
	funnel->watermark = MAX(funnel->watermark, lowest);
}

bool funnel_pour(struct funnel *funnel, struct sink *sink, uint64_t wait)
{
	g_autoptr(GArray) items = NULL;

	g_mutex_lock(&funnel->lock);
	if (!funnel->items->len && wait)
		g_cond_wait_until(&funnel->changed, &funnel->lock,
				  g_get_monotonic_time() + (gint64)(wait / 1000));
	items = funnel->items;
	funnel->items = g_array_new(FALSE, FALSE, sizeof(struct item));
	funnel->bytes = 0;
	g_cond_broadcast(&funnel->changed);
	g_mutex_unlock(&funnel->lock);

	for (unsigned int i = 0; i < items->len; i++) {
		const struct item *item = &g_array_index(items, struct item, i);

		if (item->note) {
			sink_note(sink, item->note);
			g_free(item->note);
		} else if (item->batch) {
			sink_batch(sink, item->batch);
		} else {
			item->producer->watermark = item->watermark;
			advance(funnel, sink);
		}
	}
	return funnel->watermark != FUNNEL_DONE;
}
