/* SPDX-License-Identifier: MIT */
/*
 * A stage that turns the application's addresses in a perf.data's stacks into binaries and offsets.
 * It holds those stacks back to the end, where the file has the binaries' build ids.
 */
#pragma once

#include "source/perf/records.h"

struct user_frames;

struct user_frames *user_frames_new(struct sink *next);
void user_frames_free(struct user_frames *frames);

struct sink *user_frames_sink(struct user_frames *frames);

/* It needs to see every record that is no sample. */
void user_frames_add_record(struct user_frames *frames, const struct record_format *format,
			    const struct record *record);

/* Defines the stacks. @build_ids are by path. Returns whether any has an application's frame. */
bool user_frames_finish(struct user_frames *frames, GHashTable *build_ids);
