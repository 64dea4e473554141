/* SPDX-License-Identifier: MIT */
#include "model/relay.h"

#include <glib.h>
#include <stdbool.h>

struct ticket {
	void *job;
	bool done; /* under the lock */
};

struct relay {
	struct relay_client client;
	GThreadPool *pool; /* made for the first job that needs it */
	GAsyncQueue *idle_workspaces;
	GQueue tickets;
	GMutex lock;
	GCond job_done;
};

static void work(void *item, void *data)
{
	struct ticket *ticket = item;
	struct relay *relay = data;
	void *workspace = g_async_queue_try_pop(relay->idle_workspaces);

	relay->client.work(ticket->job, &workspace, relay->client.data);
	if (workspace)
		g_async_queue_push(relay->idle_workspaces, workspace);
	g_mutex_lock(&relay->lock);
	ticket->done = true;
	g_cond_signal(&relay->job_done);
	g_mutex_unlock(&relay->lock);
}

struct relay *relay_new(const struct relay_client *client)
{
	struct relay *relay = g_new0(struct relay, 1);

	relay->client = *client;
	relay->idle_workspaces = g_async_queue_new_full(client->free_workspace);
	g_mutex_init(&relay->lock);
	g_cond_init(&relay->job_done);
	return relay;
}

void relay_free(struct relay *relay)
{
	if (!relay)
		return;
	relay_finish(relay);
	if (relay->pool)
		g_thread_pool_free(relay->pool, FALSE, TRUE);
	g_async_queue_unref(relay->idle_workspaces);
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
	if (!relay->pool)
		relay->pool =
			g_thread_pool_new(work, relay, (int)relay->client.threads, TRUE, NULL);
	if (!relay->pool)
		g_error("failed to allocate threads");
	g_thread_pool_push(relay->pool, enqueue(relay, job, false), NULL);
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
