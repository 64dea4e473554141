/* SPDX-License-Identifier: MIT */
#include "base/relay.h"

#include <glib.h>
#include <stdbool.h>

struct ticket {
	void *job;
	bool done; /* under the lock */
};

struct relay {
	struct relay_client client;
	/* A GThreadPool's threads would outlive the relay. These start with its first job. */
	GPtrArray *threads;
	GAsyncQueue *waiting; /* tickets, and then the relay itself to end a thread */
	GQueue tickets;
	GMutex lock;
	GCond job_done;
};

static void *work(void *data)
{
	struct relay *relay = data;
	void *workspace = NULL;

	for (void *item; (item = g_async_queue_pop(relay->waiting)) != relay;) {
		struct ticket *ticket = item;

		relay->client.work(ticket->job, &workspace, relay->client.data);
		g_mutex_lock(&relay->lock);
		ticket->done = true;
		g_cond_signal(&relay->job_done);
		g_mutex_unlock(&relay->lock);
	}
	if (workspace)
		relay->client.free_workspace(workspace);
	return NULL;
}

struct relay *relay_new(const struct relay_client *client)
{
	struct relay *relay = g_new0(struct relay, 1);

	relay->client = *client;
	relay->threads = g_ptr_array_new();
	relay->waiting = g_async_queue_new();
	g_mutex_init(&relay->lock);
	g_cond_init(&relay->job_done);
	return relay;
}

void relay_free(struct relay *relay)
{
	if (!relay)
		return;
	relay_finish(relay);
	for (unsigned int i = 0; i < relay->threads->len; i++)
		g_async_queue_push(relay->waiting, relay);
	for (unsigned int i = 0; i < relay->threads->len; i++)
		g_thread_join(relay->threads->pdata[i]);
	g_ptr_array_unref(relay->threads);
	g_async_queue_unref(relay->waiting);
	g_cond_clear(&relay->job_done);
	g_mutex_clear(&relay->lock);
	g_free(relay);
}

static void retire(struct relay *relay, unsigned int backlog)
{
	for (struct ticket *ticket; (ticket = g_queue_peek_head(&relay->tickets));) {
		bool done;

		g_mutex_lock(&relay->lock);
		while (!ticket->done && relay->tickets.length > backlog)
			g_cond_wait(&relay->job_done, &relay->lock);
		done = ticket->done;
		g_mutex_unlock(&relay->lock);
		if (!done)
			return;
		relay->client.retire(ticket->job, relay->client.data);
		g_free(g_queue_pop_head(&relay->tickets));
	}
}

static struct ticket *enqueue(struct relay *relay, void *job, bool done)
{
	struct ticket *ticket = g_new(struct ticket, 1);

	*ticket = (struct ticket){ job, done };
	g_queue_push_tail(&relay->tickets, ticket);
	return ticket;
}

void relay_submit(struct relay *relay, void *job)
{
	while (relay->threads->len < relay->client.threads) {
		GThread *thread = g_thread_try_new("kmem-relay", work, relay, NULL);

		if (!thread)
			g_error("failed to allocate threads");
		g_ptr_array_add(relay->threads, thread);
	}
	g_async_queue_push(relay->waiting, enqueue(relay, job, false));
	retire(relay, relay->client.backlog);
}

void relay_pass(struct relay *relay, void *job)
{
	enqueue(relay, job, true);
	retire(relay, relay->client.backlog);
}

void relay_finish(struct relay *relay)
{
	retire(relay, 0);
}
