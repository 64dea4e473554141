/* SPDX-License-Identifier: MIT */
/*
 * Reads of OOM kills in the kernel's log. Only the log tells which limit was reached, and it still
 * does when the cgroup is gone. Past ten kills in five seconds, it names no more than the victim.
 */
#pragma once

#include "model/note.h"

struct oom_log;

/* Takes @fd, which is to give one record for each read, as /dev/kmsg does. */
struct oom_log *oom_log_new(int fd);
/* This machine's, from now on. NULL, with errno set, if it cannot be read. */
struct oom_log *oom_log_open(void);
void oom_log_free(struct oom_log *log);

/* The NOTE_OOM_KILL of @pid, with no time, or NULL if none is logged yet. The caller frees it. */
struct note *oom_log_take(struct oom_log *log, uint64_t pid);

/* Whether the kernel overwrote records before they were read, since this was last asked. */
bool oom_log_has_gap(struct oom_log *log);
