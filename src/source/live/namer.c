/* SPDX-License-Identifier: MIT */
#include "source/live/namer.h"

#include "host/names/names.h"

/* This is also how often the thread looks for results while names are missing. */
#define FIRST_DELAY_US (50 * G_TIME_SPAN_MILLISECOND)
/* The delay doubles, so this comes to about 50 seconds. */
#define MAX_ATTEMPTS 10

struct request {
	unsigned int attempts;
	gint64 due;
};

struct namer {
	struct sink sink;
	GAsyncQueue *inbox; /* of ids; "" ends the thread */
	GThread *thread;
	/* The rest is the thread's own. */
	struct name_search *search;
	GHashTable *pending; /* from id to struct request */
	bool ending;
};

static void read_inbox(struct namer *namer)
{
	char *id = g_hash_table_size(namer->pending) ?
			   g_async_queue_timeout_pop(namer->inbox, FIRST_DELAY_US) :
			   g_async_queue_pop(namer->inbox);

	for (; id; id = g_async_queue_try_pop(namer->inbox)) {
		if (*id) {
			name_search_add(namer->search, id);
			g_hash_table_insert(namer->pending, id, g_new0(struct request, 1));
		} else {
			namer->ending = true;
			g_free(id);
		}
	}
}

/* Counts an attempt for each request that is due, or gives it up. True if a pass is needed. */
static bool take_due_requests(struct namer *namer)
{
	gint64 now = g_get_monotonic_time();
	bool any = false;
	GHashTableIter iter;
	void *id, *value;

	g_hash_table_iter_init(&iter, namer->pending);
	while (g_hash_table_iter_next(&iter, &id, &value)) {
		struct request *request = value;

		if (request->due > now)
			continue;
		if (request->attempts == MAX_ATTEMPTS) {
			name_search_remove(namer->search, id);
			g_hash_table_iter_remove(&iter);
		} else {
			request->due = now + (FIRST_DELAY_US << request->attempts++);
			any = true;
		}
	}
	return any;
}

static void send_name(struct sink *sink, const struct note *note)
{
	sink_note(sink->next, note);
	g_hash_table_remove(((struct namer *)sink)->pending, note->container.id);
}

static void *run(void *data)
{
	struct namer *namer = data;

	for (read_inbox(namer); !namer->ending; read_inbox(namer)) {
		if (take_due_requests(namer))
			name_search_start(namer->search);
		name_search_collect(namer->search, FIRST_DELAY_US, &namer->sink);
	}
	if (g_hash_table_size(namer->pending)) {
		name_search_start(namer->search);
		name_search_collect(namer->search, NAME_SEARCH_LONGEST_WAIT, &namer->sink);
	}
	return NULL;
}

struct namer *namer_new(const char *rootfs, struct sink *sink)
{
	struct namer *namer = g_new0(struct namer, 1);

	namer->sink = (struct sink){ send_name, .next = sink };
	namer->inbox = g_async_queue_new_full(g_free);
	namer->search = name_search_new(rootfs);
	namer->pending = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	namer->thread = g_thread_new("kmem-names", run, namer);
	return namer;
}

void namer_free(struct namer *namer)
{
	if (!namer)
		return;
	namer_request(namer, "");
	g_thread_join(namer->thread);
	name_search_free(namer->search);
	g_async_queue_unref(namer->inbox);
	g_hash_table_unref(namer->pending);
	g_free(namer);
}

void namer_request(struct namer *namer, const char *container_id)
{
	g_async_queue_push(namer->inbox, g_strdup(container_id));
}
