/* SPDX-License-Identifier: MIT */
#include "source/live/snapshotter.h"

#include <stdatomic.h>

#include "base/units.h"
#include "host/files.h"
#include "host/memory/details.h"
#include "source/snapshot/notes.h"

/* An interval is at least this many times the CPU time of its snapshot. The rest of kmem takes some
 * too. */
static const unsigned int cost_factors[] = {
	[SNAPSHOTS_OFTEN] = 20, [SNAPSHOTS_CHEAPLY] = 400, [SNAPSHOTS_ON_TIME] = 0
};

struct snapshotter {
	struct sink sink;
	enum snapshot_plan plan;
	uint64_t interval;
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
	bool had_scan;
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
		readings_scan(&snapshotter->readings, &snapshotter->scanner);
	return NULL;
}

/* A reader forgets the removed cgroups that snapshots no longer name, and so must the scan. */
static void forget_unnamed(Lineage *lineage, const struct snapshot *snapshot)
{
	g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < snapshot->notes->len; i++) {
		const struct note *note = snapshot->notes->pdata[i];

		if (note_has_payer(note))
			g_hash_table_add(named, GSIZE_TO_POINTER(CGROUP_KEY_ID(note->paid.cgroup)));
	}
	lineage_keep(lineage, named);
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
		if (snapshotter->scanner.request.lineage)
			forget_unnamed(snapshotter->scanner.request.lineage, snapshotter->growing);
		g_async_queue_push(snapshotter->finished, g_steal_pointer(&snapshotter->growing));
	}
	setting->number++;
	snapshotter->scanner.request.is_brief = false;
	snapshotter->had_scan = readings->scan;
	readings_clear(readings);
}

/* The first of these comes at once if the snapshot at the start had to do without its scan. */
static void *repeat(void *data)
{
	struct snapshotter *snapshotter = data;
	uint64_t due = snapshotter->had_scan ? host_now() + snapshotter->interval : 0;

	for (uint64_t now = host_now();
	     !g_async_queue_timeout_pop(snapshotter->wake, (due - MIN(due, now)) / 1000);
	     now = host_now()) {
		uint64_t start = host_now();
		uint64_t used = host_clock(CLOCK_THREAD_CPUTIME_ID);

		scan(snapshotter);
		/* A scan that was cut short would leave a poorer snapshot as the last one. */
		if (!goes_on(0, snapshotter))
			break;
		finish(snapshotter);
		due = start + MAX(snapshotter->interval,
				  cost_factors[snapshotter->plan] *
					  (host_clock(CLOCK_THREAD_CPUTIME_ID) - used));
	}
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

static bool has_no_hurry(const struct snapshotter *snapshotter)
{
	return snapshotter->plan == SNAPSHOTS_CHEAPLY || snapshotter->plan == SNAPSHOTS_ON_TIME;
}

struct snapshotter *snapshotter_new(const char *rootfs, enum snapshot_plan plan, uint64_t interval,
				    bool details, bool (*wants_end)(void))
{
	struct snapshotter *snapshotter;

	if (plan == SNAPSHOTS_NONE)
		return NULL;
	snapshotter = g_new0(struct snapshotter, 1);
	snapshotter->sink.note = take_note;
	snapshotter->setting.rootfs = rootfs;
	snapshotter->plan = plan;
	snapshotter->interval = interval;
	snapshotter->wants_end = wants_end;
	/* A recording does not wait for its first scan, and wants the holders of its end only. */
	snapshotter->scanner.request =
		(struct scan_request){ .lineage = plan == SNAPSHOTS_AT_ENDS ? NULL : lineage_new(),
				       .is_brief = !has_no_hurry(snapshotter),
				       .details = details,
				       .is_repeated = plan != SNAPSHOTS_AT_ENDS,
				       .progress = goes_on,
				       .data = snapshotter };
	snapshotter->setting.few_holders = has_no_hurry(snapshotter);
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

void snapshotter_start(struct snapshotter *snapshotter, struct own_memory own)
{
	if (!snapshotter)
		return;
	if (has_no_hurry(snapshotter))
		g_thread_join(g_steal_pointer(&snapshotter->thread));
	end_thread(snapshotter);
	if (has_no_hurry(snapshotter) && !goes_on(0, snapshotter))
		return;
	snapshotter->setting.own = own;
	finish(snapshotter);
	if (snapshotter->plan != SNAPSHOTS_AT_ENDS)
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
