/* SPDX-License-Identifier: MIT */
/*
 * A service that restarts keeps its name, but what its earlier cgroups left does not count against
 * the limit of the new one. A cgroup that was removed from within a running container still does.
 */
#pragma once

#include "group/report.h"

/* A key that tells a container's predecessors from the container. The document owns it. */
const struct key *predecessors_key(const struct report *report);
