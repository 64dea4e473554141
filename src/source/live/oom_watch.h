/* SPDX-License-Identifier: MIT */
/*
 * A stage that completes the notes of OOM kills. The tracepoint gives the time and the pid, the
 * victim's own events its cgroup, and the kernel's log the rest.
 */
#pragma once

#include "model/sink.h"

struct oom_watch;

struct oom_watch *oom_watch_new(struct sink *next);
void oom_watch_free(struct oom_watch *watch);

struct sink *oom_watch_sink(struct oom_watch *watch);

/* Passes on the kills that still wait. */
void oom_watch_finish(struct oom_watch *watch);
