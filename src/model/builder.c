/* SPDX-License-Identifier: MIT */
#include "model/builder.h"

#define FIRST_CAPACITY 64
#define FULL_BATCH 32768
#define ENTRIES_PER_SHAPE 16
/* Disorder that reaches further back starts a new batch, which bounds the cost of an insertion. */
#define FARTHEST_INSERTION 256

G_STATIC_ASSERT(FULL_BATCH <= UINT16_MAX);

struct builder {
	struct sink *sink;
	struct batch batch;
	uint64_t serial; /* of the batch, from 1 */
	uint32_t last_length;
	uint32_t event_capacity;
	uint32_t shape_capacity;
	/* Open addressing, and sparse, so that the first try hits: a shape's index plus one. */
	uint32_t *lookup;
};

struct builder *builder_new(uint32_t cpu, struct sink *sink)
{
	struct builder *builder = g_new0(struct builder, 1);

	builder->sink = sink;
	builder->serial = 1;
	builder->batch.cpu = cpu;
	builder->shape_capacity = FIRST_CAPACITY;
	builder->batch.shapes = g_new(struct shape, FIRST_CAPACITY);
	builder->lookup = g_new0(uint32_t, ENTRIES_PER_SHAPE * FIRST_CAPACITY);
	return builder;
}

void builder_free(struct builder *builder)
{
	if (!builder)
		return;
	g_free(builder->batch.events);
	g_free(builder->batch.shapes);
	g_free(builder->lookup);
	g_free(builder);
}

static inline uint32_t first_entry(const struct builder *builder, const struct shape *shape)
{
	uint64_t mixed = 0;

	/* Each field has an odd factor of its own, small enough to fit in an instruction. */
#define MIX(type, name, largest, hashed)            \
	mixed += (hashed) * (uint64_t)shape->name * \
		 ((offsetof(struct shape, name) * 0x45ebca6b & INT32_MAX) | 1);
	EACH_SHAPE_FIELD(MIX)
	return (uint32_t)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 40) &
	       (ENTRIES_PER_SHAPE * builder->shape_capacity - 1);
}

static uint32_t *find_entry(const struct builder *builder, const struct shape *shape)
{
	uint32_t at = first_entry(builder, shape);

	while (builder->lookup[at] &&
	       !shape_equal(&builder->batch.shapes[builder->lookup[at] - 1], shape))
		at = (at + 1) & (ENTRIES_PER_SHAPE * builder->shape_capacity - 1);
	return &builder->lookup[at];
}

static void grow_shapes(struct builder *builder)
{
	struct batch *batch = &builder->batch;

	builder->shape_capacity *= 2;
	batch->shapes = g_renew(struct shape, batch->shapes, builder->shape_capacity);
	g_free(builder->lookup);
	builder->lookup = g_new0(uint32_t, ENTRIES_PER_SHAPE * builder->shape_capacity);
	for (uint32_t i = 0; i < batch->n_shapes; i++)
		*find_entry(builder, &batch->shapes[i]) = i + 1;
}

static uint32_t intern_shape(struct builder *builder, const struct shape *shape)
{
	struct batch *batch = &builder->batch;
	uint32_t *entry = find_entry(builder, shape);

	if (G_LIKELY(*entry))
		return *entry - 1;
	batch->shapes[batch->n_shapes++] = *shape;
	*entry = batch->n_shapes;
	if (batch->n_shapes == builder->shape_capacity)
		grow_shapes(builder);
	return batch->n_shapes - 1;
}

G_GNUC_NO_INLINE static struct shape_mark insert(struct builder *builder, uint64_t time,
						 uint64_t address, const struct shape *shape)
{
	struct batch *batch = &builder->batch;
	uint32_t at;

	if (batch->n_events == FULL_BATCH ||
	    (batch->n_events > FARTHEST_INSERTION &&
	     time < batch->events[batch->n_events - FARTHEST_INSERTION].time))
		builder_flush(builder);
	if (batch->n_events == builder->event_capacity) {
		/* A batch tends to be as long as the one before. */
		builder->event_capacity =
			CLAMP(2 * MAX(builder->event_capacity, builder->last_length),
			      FIRST_CAPACITY, FULL_BATCH);
		batch->events = g_renew(struct event, batch->events, builder->event_capacity);
	}
	for (at = batch->n_events++; at && batch->events[at - 1].time > time; at--)
		batch->events[at] = batch->events[at - 1];
	batch->events[at] = (struct event){ time, address, intern_shape(builder, shape) };
	return (struct shape_mark){ builder->serial, batch->events[at].shape };
}

/* The batch has a shape, and so it has an event too. */
static inline bool append(struct builder *builder, uint64_t time, uint64_t address, uint32_t shape)
{
	struct batch *batch = &builder->batch;
	struct event *event = &batch->events[batch->n_events];

	if (G_UNLIKELY(batch->n_events == builder->event_capacity || event[-1].time > time))
		return false;
	*event = (struct event){ time, address, shape };
	batch->n_events++;
	return true;
}

struct shape_mark builder_add(struct builder *builder, uint64_t time, uint64_t address,
			      const struct shape *shape)
{
	uint32_t known = builder->lookup[first_entry(builder, shape)];

	if (G_LIKELY(known && shape_equal(&builder->batch.shapes[known - 1], shape) &&
		     append(builder, time, address, known - 1)))
		return (struct shape_mark){ builder->serial, known - 1 };
	return insert(builder, time, address, shape);
}

bool builder_repeat(struct builder *builder, uint64_t time, uint64_t address,
		    struct shape_mark mark)
{
	return mark.batch == builder->serial && append(builder, time, address, mark.index);
}

void builder_flush(struct builder *builder)
{
	struct batch *batch = &builder->batch;
	struct batch *done;

	if (!batch->n_events)
		return;
	done = g_memdup2(batch, sizeof(*batch));
	done->shapes = g_memdup2(batch->shapes, batch->n_shapes * sizeof(struct shape));
	done->events = g_renew(struct event, batch->events, batch->n_events);

	memset(builder->lookup, 0,
	       ENTRIES_PER_SHAPE * builder->shape_capacity * sizeof(*builder->lookup));
	builder->serial++;
	builder->last_length = batch->n_events;
	batch->n_shapes = 0;
	batch->n_events = 0;
	batch->events = NULL;
	builder->event_capacity = 0;
	sink_batch(builder->sink, done);
}
