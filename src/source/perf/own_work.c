/* SPDX-License-Identifier: MIT */
#include "source/perf/own_work.h"

#include "base/units.h"

/* Records that are further apart are not of one fork: one in between was lost. */
#define LONGEST_SPAN SECOND

/* The two records come in either order if the parent has moved to another CPU between them. */
static void take_note(struct sink *sink, const struct note *note)
{
	struct own_work *work = (struct own_work *)sink;
	struct recent_fork *fork = &work->forks[note->task.tid % RECENT_FORKS];

	sink_note(sink->next, note);
	if (note->type != NOTE_FORK && note->type != NOTE_NAMESPACES)
		return;
	if (fork->tid != note->task.tid)
		*fork = (struct recent_fork){ note->task.tid };
	if (note->type == NOTE_FORK) {
		fork->parent_tid = note->task.parent_tid;
		fork->start = note->task.time;
	} else {
		fork->end = note->task.time;
	}
	if (!fork->start || fork->end - fork->start > LONGEST_SPAN)
		return;
	sink_note(sink->next, NOTE(NOTE_OWN_WORK, task, fork->start, 0, fork->parent_tid,
				   .works_for_kmem = true));
	sink_note(sink->next, NOTE(NOTE_OWN_WORK, task, fork->end, 0, fork->parent_tid));
	*fork = (struct recent_fork){ 0 };
}

void own_work_init(struct own_work *work, struct sink *next)
{
	*work = (struct own_work){ .sink = { take_note, .next = next } };
}
