/* SPDX-License-Identifier: MIT */
#include "source/scan/copier.h"

#include "base/thread_pool.h"

/* A smaller batch is copied in less time than it takes to wake a thread. */
#define LARGE_BATCH (128U << 10)
/* The threads take some milliseconds to start, which pays from this much on. */
#define BYTES_BEFORE_THREADS (32U << 20)

struct copier {
	struct copier_client client;
	struct copy_batch *filling;
	GPtrArray *spare;
	uint64_t copied_alone;
	GAsyncQueue *readers;	  /* one for each thread */
	struct thread_pool *pool; /* NULL until they are started */
};

static void batch_free(void *batch)
{
	g_free(((struct copy_batch *)batch)->buffer);
	g_free(batch);
}

static void reader_free(void *reader)
{
	((struct kernel_memory *)reader)->free(reader);
}

struct copier *copier_new(struct copier_client client)
{
	struct copier *copier = g_new(struct copier, 1);

	*copier = (struct copier){ client, .spare = g_ptr_array_new_with_free_func(batch_free),
				   .readers = g_async_queue_new_full(reader_free) };
	return copier;
}

void copier_free(struct copier *copier)
{
	copier_submit(copier);
	thread_pool_free(copier->pool);
	g_async_queue_unref(copier->readers);
	g_ptr_array_unref(copier->spare);
	g_free(copier);
}

struct copy_batch *copier_batch(struct copier *copier)
{
	if (!copier->filling)
		copier->filling =
			copier->spare->len ?
				g_ptr_array_steal_index(copier->spare, copier->spare->len - 1) :
				g_malloc0(copier->client.batch_size);
	return copier->filling;
}

static void copy(struct copy_batch *batch, struct kernel_memory *memory)
{
	size_t used = 0;

	if (batch->capacity <= batch->bytes) {
		g_free(batch->buffer);
		batch->capacity = batch->bytes + 1;
		batch->buffer = g_malloc(batch->capacity);
	}
	for (unsigned int i = 0; i < batch->count; used += batch->reads[i++].size)
		batch->reads[i].into = batch->buffer + used;
	memory->gather(memory, batch->reads, batch->count);
}

static void copy_on_thread(void *batch, void **reader, void *copier)
{
	if (!*reader)
		*reader = g_async_queue_pop(((struct copier *)copier)->readers);
	copy(batch, *reader);
}

static void hand_over(void *job, void *data)
{
	const struct copier *copier = data;
	struct copy_batch *batch = job;

	copier->client.take(batch, copier->client.data);
	batch->count = 0;
	batch->bytes = 0;
	g_ptr_array_add(copier->spare, batch);
}

static void start_threads(struct copier *copier)
{
	const struct kernel_memory *memory = copier->client.memory;
	struct kernel_memory *reader;
	unsigned int count = 0;

	while (memory->open_another && count < copier->client.threads &&
	       (reader = memory->open_another())) {
		g_async_queue_push(copier->readers, reader);
		count++;
	}
	copier->client.threads = 0;
	if (count)
		copier->pool = thread_pool_new(&(struct thread_pool_client){
			copy_on_thread, hand_over, reader_free, copier, count, 3 * count });
}

void copier_submit(struct copier *copier)
{
	struct copy_batch *batch = g_steal_pointer(&copier->filling);

	if (!batch)
		return;
	if (copier->client.threads > 1 && copier->copied_alone > BYTES_BEFORE_THREADS)
		start_threads(copier);
	if (copier->pool && batch->bytes >= LARGE_BATCH) {
		thread_pool_submit(copier->pool, batch);
		return;
	}
	copier->copied_alone += batch->bytes;
	copy(batch, copier->client.memory);
	if (copier->pool)
		thread_pool_pass(copier->pool, batch);
	else
		hand_over(batch, copier);
}
