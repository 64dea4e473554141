/* SPDX-License-Identifier: MIT */
#include "source/live/oom_watch.h"

#include <errno.h>

#include "base/units.h"
#include "host/oom_log.h"

/* By then the kernel has logged the kill, and the victim has freed something. */
#define WAIT (500 * MILLISECOND)
#define RECENT_PROCESSES 4096

struct oom_watch {
	struct sink sink;
	struct sink *next;
	struct oom_log *log; /* or NULL */
	GQueue waiting;	     /* of notes */
	struct {
		uint32_t pid;
		uint64_t cgroup;
	} recent[RECENT_PROCESSES];
};

/*
 * The tracepoint also fires for a task that is exiting anyway. The log tells that from a kill,
 * unless it @may_lack the kill.
 */
static void complete(const struct oom_watch *watch, const struct note *marked, bool may_lack)
{
	uint64_t pid = marked->oom_kill.pid;
	g_autofree struct note *logged = watch->log ? oom_log_take(watch->log, pid) : NULL;
	struct note kill = logged ? *logged : *marked;

	may_lack |= !watch->log || oom_log_has_gap(watch->log);
	kill.oom_kill.time = marked->oom_kill.time;
	if (watch->recent[pid % RECENT_PROCESSES].pid == pid)
		kill.oom_kill.cgroup = watch->recent[pid % RECENT_PROCESSES].cgroup;
	if (logged || may_lack)
		sink_note(watch->next, &kill);
}

static void release(struct oom_watch *watch, uint64_t time)
{
	const struct note *first;

	while ((first = g_queue_peek_head(&watch->waiting)) &&
	       first->oom_kill.time + WAIT <= time) {
		g_autofree struct note *marked = g_queue_pop_head(&watch->waiting);

		complete(watch, marked, time == UINT64_MAX);
	}
}

static void take_note(struct sink *sink, const struct note *note)
{
	struct oom_watch *watch = (struct oom_watch *)sink;

	if (note->type == NOTE_OOM_KILL)
		g_queue_push_tail(&watch->waiting, note_copy(note));
	else
		sink_note(watch->next, note);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct oom_watch *watch = (struct oom_watch *)sink;

	for (const struct shape *shape = batch->shapes; shape < batch->shapes + batch->n_shapes;
	     shape++) {
		watch->recent[shape->pid % RECENT_PROCESSES].pid = shape->pid;
		watch->recent[shape->pid % RECENT_PROCESSES].cgroup = shape->cgroup;
	}
	sink_batch(watch->next, batch);
}

/* Time stands still at a kill that waits, or a flight recorder could end its capture without it. */
static void take_watermark(struct sink *sink, uint64_t time)
{
	struct oom_watch *watch = (struct oom_watch *)sink;
	const struct note *waiting;

	release(watch, time);
	waiting = g_queue_peek_head(&watch->waiting);
	sink_watermark(watch->next, waiting ? MIN(time, waiting->oom_kill.time) : time);
}

struct oom_watch *oom_watch_new(struct sink *next)
{
	struct oom_watch *watch = g_new0(struct oom_watch, 1);

	watch->sink = (struct sink){ take_note, take_batch, take_watermark };
	watch->next = next;
	watch->log = oom_log_open();
	if (!watch->log)
		sink_fact(next, FACT_NO_OOM_LOG, "cannot read /dev/kmsg: %s", g_strerror(errno));
	return watch;
}

void oom_watch_free(struct oom_watch *watch)
{
	if (!watch)
		return;
	oom_log_free(watch->log);
	g_queue_clear_full(&watch->waiting, g_free);
	g_free(watch);
}

struct sink *oom_watch_sink(struct oom_watch *watch)
{
	return &watch->sink;
}

void oom_watch_finish(struct oom_watch *watch)
{
	release(watch, UINT64_MAX);
}
