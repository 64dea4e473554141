/* SPDX-License-Identifier: MIT */
#include "base/thread_pool.h"

#include <glib.h>
#include <stdbool.h>

struct ticket {
	void *job;
	bool done; /* under the lock */
};

struct thread_pool {
	struct thread_pool_client client;
	/* A GThreadPool's threads would outlive the pool. These start with its first job. */
	GPtrArray *threads;
	GAsyncQueue *waiting; /* tickets, and then the pool itself to end a thread */
	GQueue tickets;
	GMutex lock;
	GCond job_done;
};

static void *work(void *data)
{
	struct thread_pool *pool = data;
	void *workspace = NULL;

	for (void *item; (item = g_async_queue_pop(pool->waiting)) != pool;) {
		struct ticket *ticket = item;

		pool->client.work(ticket->job, &workspace, pool->client.data);
		g_mutex_lock(&pool->lock);
		ticket->done = true;
		g_cond_signal(&pool->job_done);
		g_mutex_unlock(&pool->lock);
	}
	if (workspace)
		pool->client.free_workspace(workspace);
	return NULL;
}

struct thread_pool *thread_pool_new(const struct thread_pool_client *client)
{
	struct thread_pool *pool = g_new0(struct thread_pool, 1);

	pool->client = *client;
	pool->threads = g_ptr_array_new();
	pool->waiting = g_async_queue_new();
	g_mutex_init(&pool->lock);
	g_cond_init(&pool->job_done);
	return pool;
}

void thread_pool_free(struct thread_pool *pool)
{
	if (!pool)
		return;
	thread_pool_finish(pool);
	for (unsigned int i = 0; i < pool->threads->len; i++)
		g_async_queue_push(pool->waiting, pool);
	for (unsigned int i = 0; i < pool->threads->len; i++)
		g_thread_join(pool->threads->pdata[i]);
	g_ptr_array_unref(pool->threads);
	g_async_queue_unref(pool->waiting);
	g_cond_clear(&pool->job_done);
	g_mutex_clear(&pool->lock);
	g_free(pool);
}

static void retire(struct thread_pool *pool, unsigned int backlog)
{
	for (struct ticket *ticket; (ticket = g_queue_peek_head(&pool->tickets));) {
		bool done;

		g_mutex_lock(&pool->lock);
		while (!ticket->done && pool->tickets.length > backlog)
			g_cond_wait(&pool->job_done, &pool->lock);
		done = ticket->done;
		g_mutex_unlock(&pool->lock);
		if (!done)
			return;
		pool->client.retire(ticket->job, pool->client.data);
		g_free(g_queue_pop_head(&pool->tickets));
	}
}

static struct ticket *enqueue(struct thread_pool *pool, void *job, bool done)
{
	struct ticket *ticket = g_new(struct ticket, 1);

	*ticket = (struct ticket){ job, done };
	g_queue_push_tail(&pool->tickets, ticket);
	return ticket;
}

void thread_pool_submit(struct thread_pool *pool, void *job)
{
	while (pool->threads->len < pool->client.threads) {
		GThread *thread = g_thread_try_new("kmem-relay", work, pool, NULL);

		if (!thread)
			g_error("failed to allocate threads");
		g_ptr_array_add(pool->threads, thread);
	}
	g_async_queue_push(pool->waiting, enqueue(pool, job, false));
	retire(pool, pool->client.backlog);
}

void thread_pool_pass(struct thread_pool *pool, void *job)
{
	enqueue(pool, job, true);
	retire(pool, pool->client.backlog);
}

void thread_pool_finish(struct thread_pool *pool)
{
	retire(pool, 0);
}
