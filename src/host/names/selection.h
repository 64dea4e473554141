/* SPDX-License-Identifier: MIT */
/* Resolves what the user gave -G, a cgroup or a container's name, to cgroups of this machine. */
#pragma once

#include "host/cgroups.h"
#include "model/catalog.h"

struct selected_cgroup {
	uint64_t key;
	char *path;
};

typedef struct selection {
	GArray *cgroups;    /* of struct selected_cgroup, for each hierarchy that has a match */
	GPtrArray *names;   /* what was given as a name, which may turn up again at another path */
	bool needs_engines; /* one of the names is not in its cgroup's path */
	/* The highest key in each hierarchy beforehand. Ids rise, so a restart has a higher one. */
	uint64_t newest[LIMIT_HIERARCHIES];
} Selection;

/* @wanted ends with NULL. Each must match a cgroup that exists now. */
Selection *selection_resolve(const struct hierarchies *hierarchies, const char *rootfs,
			     char **wanted, GError **error);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* Whether one of the names is that of @cgroup's container or pod, as far as @catalog knows. */
bool selection_names(const Selection *selection, const struct catalog *catalog,
		     const struct cgroup *cgroup);

/* Whether every selected cgroup lies in one hierarchy, so that its tags alone can decide. */
bool selection_within(const Selection *selection, unsigned int hierarchy);
