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
	/* A GThreadPool's threads would outlive the thread_pool. These start with its first job. */
	GPtrArray *threads;
	GAsyncQueue *waiting; /* tickets, and then the thread_pool itself to end a thread */
	GQueue tickets;
	GMutex lock;
	GCond job_done;
};

static void *work(void *data)
{
	struct thread_pool *thread_pool = data;
	void *workspace = NULL;

	for (void *item; (item = g_async_queue_pop(thread_pool->waiting)) != thread_pool;) {
		struct ticket *ticket = item;

		thread_pool->client.work(ticket->job, &workspace, thread_pool->client.data);
		g_mutex_lock(&thread_pool->lock);
		ticket->done = true;
		g_cond_signal(&thread_pool->job_done);
		g_mutex_unlock(&thread_pool->lock);
	}
	if (workspace)
		thread_pool->client.free_workspace(workspace);
	return NULL;
}

struct thread_pool *thread_pool_new(const struct thread_pool_client *client)
{
	struct thread_pool *thread_pool = g_new0(struct thread_pool, 1);

	thread_pool->client = *client;
	thread_pool->threads = g_ptr_array_new();
	thread_pool->waiting = g_async_queue_new();
	g_mutex_init(&thread_pool->lock);
	g_cond_init(&thread_pool->job_done);
	return thread_pool;
}

void thread_pool_free(struct thread_pool *thread_pool)
{
	if (!thread_pool)
		return;
	thread_pool_finish(thread_pool);
	for (unsigned int i = 0; i < thread_pool->threads->len; i++)
		g_async_queue_push(thread_pool->waiting, thread_pool);
	for (unsigned int i = 0; i < thread_pool->threads->len; i++)
		g_thread_join(thread_pool->threads->pdata[i]);
	g_ptr_array_unref(thread_pool->threads);
	g_async_queue_unref(thread_pool->waiting);
	g_cond_clear(&thread_pool->job_done);
	g_mutex_clear(&thread_pool->lock);
	g_free(thread_pool);
}

static void retire(struct thread_pool *thread_pool, unsigned int backlog)
{
	for (struct ticket *ticket; (ticket = g_queue_peek_head(&thread_pool->tickets));) {
		bool done;

		g_mutex_lock(&thread_pool->lock);
		while (!ticket->done && thread_pool->tickets.length > backlog)
			g_cond_wait(&thread_pool->job_done, &thread_pool->lock);
		done = ticket->done;
		g_mutex_unlock(&thread_pool->lock);
		if (!done)
			return;
		thread_pool->client.retire(ticket->job, thread_pool->client.data);
		g_free(g_queue_pop_head(&thread_pool->tickets));
	}
}

static struct ticket *enqueue(struct thread_pool *thread_pool, void *job, bool done)
{
	struct ticket *ticket = g_new(struct ticket, 1);

	*ticket = (struct ticket){ job, done };
	g_queue_push_tail(&thread_pool->tickets, ticket);
	return ticket;
}

void thread_pool_submit(struct thread_pool *thread_pool, void *job)
{
	while (thread_pool->threads->len < thread_pool->client.threads) {
		GThread *thread = g_thread_try_new("kmem-relay", work, thread_pool, NULL);

		if (!thread)
			g_error("failed to allocate threads");
		g_ptr_array_add(thread_pool->threads, thread);
	}
	g_async_queue_push(thread_pool->waiting, enqueue(thread_pool, job, false));
	retire(thread_pool, thread_pool->client.backlog);
}

void thread_pool_pass(struct thread_pool *thread_pool, void *job)
{
	enqueue(thread_pool, job, true);
	retire(thread_pool, thread_pool->client.backlog);
}

void thread_pool_finish(struct thread_pool *thread_pool)
{
	retire(thread_pool, 0);
}
