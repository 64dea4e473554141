/* SPDX-License-Identifier: MIT */
#include "source/namer.h"

#include "host/names.h"

#define FIRST_DELAY_US (50 * G_TIME_SPAN_MILLISECOND)
/* The delay doubles, so this comes to about 50 seconds. */
#define MAX_ATTEMPTS 10

struct request {
	unsigned int attempts;
	gint64 due;
};

struct namer {
	struct sink *sink;
	GAsyncQueue *inbox;  /* of ids; "" ends the thread */
	GHashTable *pending; /* the thread's own: id to struct request */
	bool ending;
	GThread *thread;
};

/* True if the request is finished with. */
static gboolean attempt(void *id, void *value, void *data)
{
	const struct namer *namer = data;
	struct request *request = value;
	struct container_names names = { 0 };

	if (!namer->ending && request->due > g_get_monotonic_time())
		return FALSE;
	if (!container_names_find("/", id, &names)) {
		request->due = g_get_monotonic_time() + (FIRST_DELAY_US << request->attempts);
		return ++request->attempts == MAX_ATTEMPTS;
	}
	sink_note(namer->sink,
		  NOTE(NOTE_CONTAINER, container, id, names.name, names.pod, names.image));
	container_names_clear(&names);
	return TRUE;
}

static void *run(void *data)
{
	struct namer *namer = data;

	while (!namer->ending) {
		char *id = g_hash_table_size(namer->pending) ?
				   g_async_queue_timeout_pop(namer->inbox, FIRST_DELAY_US) :
				   g_async_queue_pop(namer->inbox);

		for (; id; id = g_async_queue_try_pop(namer->inbox)) {
			namer->ending |= !*id;
			if (*id)
				g_hash_table_insert(namer->pending, id, g_new0(struct request, 1));
			else
				g_free(id);
		}
		g_hash_table_foreach_remove(namer->pending, attempt, namer);
	}
	return NULL;
}

struct namer *namer_new(struct sink *sink)
{
	struct namer *namer = g_new0(struct namer, 1);

	namer->sink = sink;
	namer->inbox = g_async_queue_new_full(g_free);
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
	g_async_queue_unref(namer->inbox);
	g_hash_table_unref(namer->pending);
	g_free(namer);
}

void namer_request(struct namer *namer, const char *container_id)
{
	g_async_queue_push(namer->inbox, g_strdup(container_id));
}
