/* SPDX-License-Identifier: MIT */
#include "source/live/thinner.h"

#include "model/builder.h"

enum fate {
	STAYS,
	STANDS_FOR_MORE,
	GOES,
};

struct thinner {
	struct sink sink;
	GRand *random;
};

static bool may_be_thinned(const struct shape *shape)
{
	return shape->kind == KMEM_ALLOC && shape->thinning &&
	       shape->thinning + PASSING_HALVINGS <= THINNING_MOST;
}

static void decide(const struct thinner *thinner, const struct batch *batch, uint8_t *fates)
{
	g_autoptr(GHashTable) waiting = g_hash_table_new(NULL, NULL);

	for (uint32_t i = 0; i < batch->n_events; i++) {
		const struct shape *shape = &batch->shapes[batch->events[i].shape];
		void *address = GSIZE_TO_POINTER(batch->events[i].address);
		void *alloc;

		if (g_hash_table_steal_extended(waiting, address, NULL, &alloc) &&
		    shape->kind == KMEM_FREE && !shape->thinning) {
			fates[i] = g_rand_int_range(thinner->random, 0, 1 << PASSING_HALVINGS) ?
					   GOES :
					   STAYS;
			fates[GPOINTER_TO_UINT(alloc)] = fates[i] == GOES ? GOES : STANDS_FOR_MORE;
		}
		if (may_be_thinned(shape))
			g_hash_table_insert(waiting, address, GUINT_TO_POINTER(i));
	}
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct thinner *thinner = (struct thinner *)sink;
	g_autofree uint8_t *fates = g_new0(uint8_t, batch->n_events);
	struct builder *builder = builder_new(batch->cpu, sink->next);

	decide(thinner, batch, fates);
	for (uint32_t i = 0; i < batch->n_events; i++) {
		const struct event *event = &batch->events[i];
		struct shape shape = batch->shapes[event->shape];

		shape.thinning &= ~THINNING_KEEP;
		if (fates[i] == STANDS_FOR_MORE)
			shape.thinning = (shape.thinning + PASSING_HALVINGS) | THINNING_PASSING;
		if (fates[i] != GOES)
			builder_add(builder, event->time, event->address, &shape);
	}
	builder_flush(builder);
	builder_free(builder);
	batch_free(batch);
}

static void free_stage(struct sink *sink)
{
	struct thinner *thinner = (struct thinner *)sink;

	g_rand_free(thinner->random);
	g_free(thinner);
}

struct sink *thinner_new(uint32_t seed, struct sink *next)
{
	struct thinner *thinner = g_new(struct thinner, 1);

	*thinner = (struct thinner){ { .batch = take_batch, .next = next, .free = free_stage },
				     g_rand_new_with_seed(seed) };
	return &thinner->sink;
}
