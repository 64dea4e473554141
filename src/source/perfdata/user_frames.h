/* SPDX-License-Identifier: MIT */
/*
 * A stage that turns the application's addresses in a perf.data's stacks into binaries and offsets.
 * It holds those stacks back to the end, where the file has the binaries' build ids.
 */
#pragma once

#include "model/sink.h"
#include "source/user/mappings.h"

/* The caller gives @mappings every record that is no sample. */
struct sink *user_frames_new(Mappings *mappings, struct sink *next);

/* Defines the stacks. @build_ids are by path. Returns whether any has an application's frame. */
bool user_frames_finish(struct sink *stage, GHashTable *build_ids);
