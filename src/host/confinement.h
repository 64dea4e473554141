/* SPDX-License-Identifier: MIT */
/* What a container around kmem keeps from it, and how to start one that does not. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool confinement_is_container(void);

/* Whether this is kmem's own image, and the current directory is on no volume. */
bool confinement_discards_files(void);

/*
 * Joins the host's cgroup namespace and, for its name, its UTS namespace, if that is allowed.
 * Only threads that start later follow, so it comes first. Returns what rootfs_find() does.
 */
const char *confinement_leave(const char *given, GError **error);

/*
 * All that this container lacks, each with the option of Docker and the field of a pod that gives
 * it. It is "" if nothing is lacking, or outside a container. The caller frees it.
 */
char *confinement_remedy(const char *rootfs);

/* Fails where a container forbids tracing, or makes task ids, cgroup paths or times wrong. */
bool confinement_check(const char *rootfs, GError **error);
