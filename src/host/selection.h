/* SPDX-License-Identifier: MIT */
/* Resolves what the user gave -G, a cgroup or a container's name, to cgroups of this machine. */
#pragma once

#include "host/cgroups.h"

struct selected_cgroup {
	uint64_t key;
	char *path;
};

/* Returns an array of struct selected_cgroup, with an entry for each hierarchy that has a match. */
GArray *selection_resolve(const struct hierarchies *hierarchies, char **wanted, GError **error);

/* Whether every selected cgroup lies in one hierarchy, so that its tags alone can decide. */
bool selection_within(const GArray *selection, unsigned int slot);
