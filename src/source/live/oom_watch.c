/* SPDX-License-Identifier: MIT */
#include "source/live/oom_watch.h"

#include "base/units.h"
#include "model/catalog.h"

/* By then the kernel has logged the kill. */
#define WAIT (500 * MILLISECOND)

struct oom_watch {
	struct sink sink;
	struct oom_log *log; /* or NULL */
	bool are_traced;
	GQueue waiting;	   /* of notes */
	struct note *last; /* the last kill that was passed on, or NULL */
};

/*
 * With memory.oom.group, one shortage has many victims, and only the first has the figures. So has
 * only the first of several kills that came faster than the files were read.
 */
static bool shares_cause(const struct note *kill, const struct note *last)
{
	if (!last || *kill->oom_kill.limited || !*last->oom_kill.limited ||
	    kill->oom_kill.time > last->oom_kill.time + GROUP_KILL_PAUSE)
		return false;
	return *kill->oom_kill.path ?
		       cgroup_path_within(kill->oom_kill.path, last->oom_kill.limited) :
		       kill->oom_kill.cgroup && kill->oom_kill.cgroup == last->oom_kill.cgroup;
}

static void take_cause(struct note *kill, const struct note *from)
{
	kill->oom_kill.limited = from->oom_kill.limited;
	kill->oom_kill.limit = from->oom_kill.limit;
	kill->oom_kill.kernel_bytes = from->oom_kill.kernel_bytes;
	kill->oom_kill.anon_bytes = from->oom_kill.anon_bytes;
	kill->oom_kill.shmem_bytes = from->oom_kill.shmem_bytes;
}

static void pass_on(struct oom_watch *watch, struct note kill)
{
	g_autofree struct note *last = watch->last;

	if (shares_cause(&kill, last))
		take_cause(&kill, last);
	watch->last = note_copy(&kill);
	sink_note(watch->sink.next, watch->last);
}

static void complete(struct oom_watch *watch, struct note kill)
{
	g_autofree struct note *logged =
		watch->log ? oom_log_take(watch->log, kill.oom_kill.pid) : NULL;

	if (logged && *logged->oom_kill.limited)
		take_cause(&kill, logged);
	if (logged && (*logged->oom_kill.limited || !*kill.oom_kill.path))
		kill.oom_kill.path = logged->oom_kill.path;
	pass_on(watch, kill);
}

static void release(struct oom_watch *watch, uint64_t time)
{
	const struct note *first;

	while ((first = g_queue_peek_head(&watch->waiting)) &&
	       first->oom_kill.time + WAIT <= time) {
		g_autofree struct note *traced = g_queue_pop_head(&watch->waiting);

		complete(watch, *traced);
	}
}

/* The log has a clock of its own, so these are dated by when they are seen. */
static void pass_on_logged(struct oom_watch *watch, uint64_t time)
{
	for (struct note *kill; (kill = oom_log_take(watch->log, ANY_VICTIM)); g_free(kill)) {
		kill->oom_kill.time = time;
		pass_on(watch, *kill);
	}
}

static int compare_times(const void *left, const void *right, void *unused)
{
	uint64_t a = ((const struct note *)left)->oom_kill.time;
	uint64_t b = ((const struct note *)right)->oom_kill.time;

	return COMPARE(a, b);
}

static void take_note(struct sink *sink, const struct note *note)
{
	struct oom_watch *watch = (struct oom_watch *)sink;

	if (note->type == NOTE_OOM_KILL)
		g_queue_insert_sorted(&watch->waiting, note_copy(note), compare_times, NULL);
	else
		sink_note(sink->next, note);
}

/*
 * The watermark does not pass a kill that is still waiting. Otherwise the flight recorder could end
 * the capture that the kill belongs in.
 */
static void take_watermark(struct sink *sink, uint64_t time)
{
	struct oom_watch *watch = (struct oom_watch *)sink;
	const struct note *waiting;

	if (!watch->are_traced)
		pass_on_logged(watch, time);
	release(watch, time);
	waiting = g_queue_peek_head(&watch->waiting);
	sink_watermark(sink->next, waiting ? MIN(time, waiting->oom_kill.time) : time);
}

static void finish(struct sink *sink)
{
	struct oom_watch *watch = (struct oom_watch *)sink;

	release(watch, UINT64_MAX);
}

static void free_stage(struct sink *sink)
{
	struct oom_watch *watch = (struct oom_watch *)sink;

	oom_log_free(watch->log);
	g_queue_clear_full(&watch->waiting, g_free);
	g_free(watch->last);
	g_free(watch);
}

struct sink *oom_watch_new(struct oom_log *log, bool are_traced, struct sink *next)
{
	struct oom_watch *watch = g_new(struct oom_watch, 1);

	*watch = (struct oom_watch){ { take_note, NULL, take_watermark, next, finish, free_stage },
				     log,
				     are_traced };
	return &watch->sink;
}
