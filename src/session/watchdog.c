/* SPDX-License-Identifier: MIT */
/*
 * The watchdog looks once a second for two signs of a stall, and acts when one has lasted.
 *
 * - A signal that ends the session is pending, so the main thread is not reading its signals.
 * - The session should be over, and the main thread uses no CPU time at all. A reader that is only
 *   slow wakes it whenever there is room in the pipe, and so may take as long as it likes.
 */
#include "session/watchdog.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "cli/say.h"
#include "cli/signals.h"
#include "cli/sudden_exit.h"
#include "host/files.h"
#include "session/child.h"

#define PATIENCE_SECONDS 20
/* This is longer than child_terminate() waits. */
#define MESSAGES_US (3 * G_TIME_SPAN_SECOND)

struct watchdog {
	GThread *thread;
	GAsyncQueue *stop;   /* any item ends the thread */
	clockid_t cpu_clock; /* of the main thread */
	_Atomic uint64_t deadline;
	_Atomic GPid child;
};

static bool should_be_over(Watchdog *watchdog)
{
	uint64_t deadline = watchdog->deadline;

	return (deadline && host_now() >= deadline) || child_has_ended(watchdog->child, NULL);
}

static void *exit_shortly(void *unused)
{
	g_usleep(MESSAGES_US);
	_exit(EXIT_FAILED);
}

static void end_process(Watchdog *watchdog)
{
	sudden_exit_restore_terminal();
	/* Standard error may have stalled too, so another thread limits the time for messages. */
	if (g_thread_try_new("kmem-exit", exit_shortly, NULL, NULL)) {
		say("the output has stalled, so kmem ends without finishing it\n"
		    "What was written is readable. Check the pipe's reader, or the disk.");
		child_terminate(watchdog->child);
	}
	_exit(EXIT_FAILED);
}

static void *watch(void *data)
{
	Watchdog *watchdog = data;
	unsigned int seconds_pending = 0, seconds_blocked = 0;
	uint64_t last_used = 0;

	while (!g_async_queue_timeout_pop(watchdog->stop, G_TIME_SPAN_SECOND)) {
		uint64_t used = host_clock(watchdog->cpu_clock);
		bool blocked = used == last_used && should_be_over(watchdog);

		last_used = used;
		seconds_pending = signals_end_is_pending() ? seconds_pending + 1 : 0;
		seconds_blocked = blocked ? seconds_blocked + 1 : 0;
		if (MAX(seconds_pending, seconds_blocked) == PATIENCE_SECONDS)
			end_process(watchdog);
	}
	return NULL;
}

Watchdog *watchdog_new(void)
{
	Watchdog *watchdog = g_new0(Watchdog, 1);

	pthread_getcpuclockid(pthread_self(), &watchdog->cpu_clock);
	watchdog->stop = g_async_queue_new();
	watchdog->thread = g_thread_new("kmem-watchdog", watch, watchdog);
	return watchdog;
}

void watchdog_free(Watchdog *watchdog)
{
	if (!watchdog)
		return;
	g_async_queue_push(watchdog->stop, watchdog);
	g_thread_join(watchdog->thread);
	g_async_queue_unref(watchdog->stop);
	g_free(watchdog);
}

void watchdog_set_deadline(Watchdog *watchdog, uint64_t time)
{
	watchdog->deadline = time;
}

void watchdog_set_child(Watchdog *watchdog, GPid child)
{
	watchdog->child = child;
}
