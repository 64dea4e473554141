/* SPDX-License-Identifier: MIT */
/*
 * A stage that completes the notes of OOM kills. The side band gives the time, the victim, and what
 * the cgroups' files said just afterwards. The kernel's log has the figures of the very moment.
 */
#pragma once

#include "host/memory/oom_log.h"
#include "model/sink.h"

/* Takes @log, which may be NULL. Unless kills @are_traced, they all come from the log. */
struct sink *oom_watch_new(struct oom_log *log, bool are_traced, struct sink *next);
