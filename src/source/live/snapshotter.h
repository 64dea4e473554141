/* SPDX-License-Identifier: MIT */
/*
 * Takes the snapshots of a recording.
 *
 * The first must not delay the start, and must not see the workload. So its scan runs while the
 * tracer loads, and is given up if the tracer is ready first. Its files are read at the start.
 * The two plans of kmem watch, which has no workload, wait for that scan.
 */
#pragma once

#include "model/sink.h"
#include "source/snapshot/own_memory.h"

enum snapshot_plan {
	SNAPSHOTS_NONE,
	SNAPSHOTS_AT_ENDS,
	SNAPSHOTS_OFTEN,   /* at the start, and then for a twentieth of the time at most */
	SNAPSHOTS_CHEAPLY, /* likewise for 0.5% of a CPU at most */
	SNAPSHOTS_ON_TIME, /* likewise at each interval, whatever they cost */
};

struct snapshotter;

/*
 * Repeated snapshots are at least @interval apart. @wants_end, unless it is NULL, cuts the last
 * scan short. Each of the other functions accepts NULL.
 */
struct snapshotter *snapshotter_new(const char *rootfs, enum snapshot_plan plan, uint64_t interval,
				    bool details, bool (*wants_end)(void));
void snapshotter_free(struct snapshotter *snapshotter);

/* Comes just before the recording starts. */
void snapshotter_start(struct snapshotter *snapshotter, struct own_memory own);
/* Comes just after it ends. */
void snapshotter_stop(struct snapshotter *snapshotter);

/* Gives @sink the snapshots that are finished, each of them whole. */
void snapshotter_deliver(struct snapshotter *snapshotter, struct sink *sink);
