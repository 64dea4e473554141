/* SPDX-License-Identifier: MIT */
/*
 * Makes notes of OOM kills from three tracepoints, in the side band's thread.
 *
 * oom:mark_victim also fires for a task that was exiting anyway. It is a kill only if the task that
 * marks the victim has just sent it SIGKILL, as __oom_kill_process() does. No tracepoint names the
 * victim's cgroup. /proc has it until the victim is gone, and by then the victim has taken its
 * signal, in a record that perf tags with the cgroup.
 */
#pragma once

#include "host/cgroups.h"

struct victims;

/* @hierarchies must outlive it. */
struct victims *victims_new(const struct hierarchies *hierarchies, unsigned int n_cpus);
void victims_free(struct victims *victims);

/* The task @killer, in the kernel's name, has sent SIGKILL to @pid. */
void victims_signalled(struct victims *victims, unsigned int cpu, uint32_t killer, uint32_t pid,
		       const char *comm);
void victims_marked(struct victims *victims, unsigned int cpu, uint32_t killer, uint32_t pid,
		    uint64_t time);
/* @pid has taken a SIGKILL, in the cgroup to which perf gives @id. */
void victims_dying(struct victims *victims, uint32_t pid, uint64_t id);

/* For a cgroup that has been removed. */
void victims_forget_cgroup(struct victims *victims, uint64_t key, const char *path);

/* Looks for new victims in /proc. True if there were any: the rings must then be drained again. */
bool victims_look_up(struct victims *victims);

/* Gives @sink their notes. @paths has the path of each cgroup that exists, by its key. */
void victims_flush(struct victims *victims, GHashTable *paths, struct sink *sink);
