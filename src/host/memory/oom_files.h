/* SPDX-License-Identifier: MIT */
/*
 * Tells from the cgroups' files which limit an OOM kill was for. The files change as the victim
 * exits, and vanish with its cgroup, so they must be read at once.
 */
#pragma once

#include "host/cgroups.h"

struct oom_files {
	const char *mount; /* of the memory controller's hierarchy, or NULL */
	bool is_v1;
	/* By path, how often each cgroup had run out at the last look. It owns its keys. */
	GHashTable *counts;
};

/* Whether the cgroup at @path has run out since the last look, which this becomes. */
bool oom_files_count_has_risen(const struct oom_files *files, const char *path);

/*
 * Returns @kill with the nearest cgroup, from its victim's upwards, that has run out since the last
 * look, and with that one's figures. If there is none, it is a plain copy. The caller frees it.
 */
struct note *oom_files_describe(const struct oom_files *files, const struct note *kill);
