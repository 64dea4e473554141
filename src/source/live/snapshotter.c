/* SPDX-License-Identifier: MIT */
#include "source/live/snapshotter.h"

#include <stdatomic.h>

#include "host/details.h"
#include "source/snapshot/notes.h"

/* Between two snapshots, the thread rests this many times as long as the last one took. */
#define REST_FACTOR 20
#define SHORTEST_REST_US (2 * G_TIME_SPAN_SECOND)

struct snapshotter {
	struct sink sink;
	enum snapshot_plan plan;
	bool (*wants_end)(void);
	GAsyncQueue *finished; /* of struct snapshot */
	GAsyncQueue *wake;     /* any item ends a rest */
	GThread *thread;
	atomic_bool cancelled;
	/* The rest is the thread's, while there is one. */
	Scanner scanner;
	Readings readings;
	struct snapshot_setting setting;
	struct snapshot *growing;
};

static void take_note(struct sink *sink, const struct note *note)
{
	snapshot_add(((struct snapshotter *)sink)->growing, note);
}

static bool goes_on(double done, void *data)
{
	const struct snapshotter *snapshotter = data;

	return !snapshotter->cancelled && !(snapshotter->wants_end && snapshotter->wants_end());
}

static void *scan(void *data)
{
	struct snapshotter *snapshotter = data;

	if (readings_read_files(&snapshotter->readings, NULL))
		readings_scan(&snapshotter->readings, &snapshotter->scanner, goes_on, snapshotter);
	return NULL;
}

/* Without /proc there is no snapshot, which a report then says. */
static void finish(struct snapshotter *snapshotter)
{
	struct snapshot_setting *setting = &snapshotter->setting;
	Readings *readings = &snapshotter->readings;

	if (readings->charges && readings_read_files(readings, NULL)) {
		snapshotter->growing = snapshot_new(setting->number);
		setting->scan_is_early = !setting->number;
		snapshot_note(readings, *setting, &snapshotter->sink);
		if (setting->number && snapshotter->plan == SNAPSHOTS_AT_ENDS)
			details_note(setting->number, &snapshotter->sink);
		g_async_queue_push(snapshotter->finished, g_steal_pointer(&snapshotter->growing));
	}
	setting->number++;
	readings_clear(readings);
}

static void *repeat(void *data)
{
	struct snapshotter *snapshotter = data;
	GTimeSpan took;

	do {
		gint64 start = g_get_monotonic_time();

		scan(snapshotter);
		if (snapshotter->cancelled)
			break;
		finish(snapshotter);
		took = g_get_monotonic_time() - start;
	} while (!g_async_queue_timeout_pop(snapshotter->wake,
					    MAX(REST_FACTOR * took, SHORTEST_REST_US)));
	return NULL;
}

static void end_thread(struct snapshotter *snapshotter)
{
	if (!snapshotter->thread)
		return;
	snapshotter->cancelled = true;
	g_async_queue_push(snapshotter->wake, snapshotter);
	g_thread_join(g_steal_pointer(&snapshotter->thread));
	g_async_queue_try_pop(snapshotter->wake);
	snapshotter->cancelled = false;
}

struct snapshotter *snapshotter_new(enum snapshot_plan plan, bool (*wants_end)(void))
{
	struct snapshotter *snapshotter;

	if (plan == SNAPSHOTS_NONE)
		return NULL;
	snapshotter = g_new0(struct snapshotter, 1);
	snapshotter->sink.note = take_note;
	snapshotter->plan = plan;
	snapshotter->wants_end = wants_end;
	snapshotter->finished = g_async_queue_new_full((GDestroyNotify)snapshot_free);
	snapshotter->wake = g_async_queue_new();
	snapshotter->thread = g_thread_new("kmem-scan", scan, snapshotter);
	return snapshotter;
}

void snapshotter_free(struct snapshotter *snapshotter)
{
	if (!snapshotter)
		return;
	end_thread(snapshotter);
	readings_clear(&snapshotter->readings);
	scanner_clear(&snapshotter->scanner);
	g_async_queue_unref(snapshotter->finished);
	g_async_queue_unref(snapshotter->wake);
	g_free(snapshotter);
}

void snapshotter_start(struct snapshotter *snapshotter, uint64_t own_bytes)
{
	if (!snapshotter)
		return;
	end_thread(snapshotter);
	snapshotter->setting.own_bytes = own_bytes;
	finish(snapshotter);
	if (snapshotter->plan == SNAPSHOTS_REPEATED)
		snapshotter->thread = g_thread_new("kmem-scan", repeat, snapshotter);
}

void snapshotter_stop(struct snapshotter *snapshotter)
{
	if (!snapshotter)
		return;
	end_thread(snapshotter);
	if (snapshotter->plan == SNAPSHOTS_AT_ENDS) {
		scan(snapshotter);
		finish(snapshotter);
	}
}

void snapshotter_deliver(struct snapshotter *snapshotter, struct sink *sink)
{
	struct snapshot *snapshot;

	while (snapshotter && (snapshot = g_async_queue_try_pop(snapshotter->finished))) {
		for (unsigned int i = 0; i < snapshot->notes->len; i++)
			sink_note(sink, snapshot->notes->pdata[i]);
		snapshot_free(snapshot);
	}
}
