/* SPDX-License-Identifier: MIT */
/*
 * Tells from the cgroups' files which limit an OOM kill was for. The files change as the victim
 * exits, and vanish with its cgroup, so they must be read at once.
 */
#pragma once

#include "host/cgroups.h"

struct oom_files;

/* @hierarchies must outlive it. */
struct oom_files *oom_files_new(const struct hierarchies *hierarchies);
void oom_files_free(struct oom_files *files);

/* Notes how often the memory cgroup at @path has run out so far, so that those times are ignored.
 */
void oom_files_baseline(struct oom_files *files, const char *path);
/* For a cgroup that has been removed. */
void oom_files_forget(struct oom_files *files, const char *path);

/*
 * Returns @kill with the nearest cgroup, from its victim's upwards, that has run out since the last
 * look, and with that one's figures. If there is none, it is a plain copy. The caller frees it.
 */
struct note *oom_files_describe(struct oom_files *files, const struct note *kill);
