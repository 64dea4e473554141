/* SPDX-License-Identifier: MIT */
/* The kernel's own figures: the slab caches, and the free pages. */
#pragma once

#include "model/sink.h"

/* Describes the slab caches and the free pages, leaving out what cannot be read. */
void memory_stats_note_host(enum phase phase, struct sink *sink);
