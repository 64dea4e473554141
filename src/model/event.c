/* SPDX-License-Identifier: MIT */
#include "model/event.h"

G_STATIC_ASSERT(KMEM_MAX_ATTRIBUTES == 4);

struct batch *batch_new(uint32_t cpu, uint32_t n_shapes, uint32_t n_events)
{
	struct batch *batch = g_new(struct batch, 1);

	*batch = (struct batch){
		.cpu = cpu,
		.n_shapes = n_shapes,
		.n_events = n_events,
		.shapes = g_new0(struct shape, n_shapes),
		.events = g_new(struct event, n_events),
	};
	return batch;
}

struct batch *batch_copy(const struct batch *batch)
{
	struct batch *copy = batch_new(batch->cpu, batch->n_shapes, batch->n_events);

	memcpy(copy->shapes, batch->shapes, batch->n_shapes * sizeof(struct shape));
	memcpy(copy->events, batch->events, batch->n_events * sizeof(struct event));
	return copy;
}

void batch_free(struct batch *batch)
{
	if (!batch)
		return;
	g_free(batch->shapes);
	g_free(batch->events);
	g_free(batch);
}

size_t batch_bytes(const struct batch *batch)
{
	return sizeof(*batch) + batch->n_shapes * sizeof(struct shape) +
	       batch->n_events * sizeof(struct event);
}

void batch_filter(struct batch *batch, uint64_t start, uint64_t stop,
		  bool (*keep)(const struct shape *shape, void *data), void *data)
{
	/* First whether a shape is used, then its new index plus one. */
	g_autofree uint32_t *place = g_new0(uint32_t, batch->n_shapes);
	uint32_t n_shapes = 0;
	uint32_t n_events = 0;

	for (uint32_t i = 0; i < batch->n_events; i++)
		place[batch->events[i].shape] |=
			batch->events[i].time >= start && batch->events[i].time <= stop;
	for (uint32_t i = 0; i < batch->n_shapes; i++) {
		place[i] = place[i] && (!keep || keep(&batch->shapes[i], data)) ? n_shapes + 1 : 0;
		if (place[i])
			batch->shapes[n_shapes++] = batch->shapes[i];
	}
	for (uint32_t i = 0; i < batch->n_events; i++) {
		struct event event = batch->events[i];

		if (place[event.shape] && event.time >= start && event.time <= stop)
			batch->events[n_events++] =
				(struct event){ event.time, event.address, place[event.shape] - 1 };
	}
	batch->n_shapes = n_shapes;
	batch->n_events = n_events;
}
