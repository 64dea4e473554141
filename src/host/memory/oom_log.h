/* SPDX-License-Identifier: MIT */
/*
 * Reads of OOM kills in the kernel's log. It has the figures of the very moment, and still has them
 * when the cgroup is gone. Past ten kills in five seconds, it names no more than the victim.
 */
#pragma once

#include "model/note.h"

struct oom_log;

/* Takes @fd, which is to give one record for each read, as /dev/kmsg does. */
struct oom_log *oom_log_new(int fd);
/* This machine's, from now on. NULL, with errno set, if it cannot be read. */
struct oom_log *oom_log_open(void);
void oom_log_free(struct oom_log *log);

#define ANY_VICTIM 0

/*
 * The oldest NOTE_OOM_KILL of @pid that has not been taken, with no time, or NULL. The caller frees
 * it.
 */
struct note *oom_log_take(struct oom_log *log, uint64_t pid);
