/* SPDX-License-Identifier: MIT */
/* The kernel's own figures: each cgroup's slab memory, the slab caches, and the free pages. */
#pragma once

#include "host/cgroups.h"

/* Describes the slab caches and the free pages, leaving out what cannot be read. */
void memory_stats_note_host(enum phase phase, struct sink *sink);

/* Describes all three as they stand, leaving out what cannot be read. */
void memory_stats_note(const struct hierarchies *hierarchies, enum phase phase, struct sink *sink);
