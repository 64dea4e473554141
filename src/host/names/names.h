/* SPDX-License-Identifier: MIT */
/*
 * Finds containers' names, pods and images in the files that their engines keep. Other threads do
 * the reading, so every function here returns even if a file system hangs.
 */
#pragma once

#include "host/names/stores.h"
#include "model/sink.h"

/* The longest that a search is waited for, however steadily it advances. */
#define NAME_SEARCH_LONGEST_WAIT (5 * G_TIME_SPAN_SECOND)

/* A search that lasts for many passes, while the ids that it looks for come and go. */
struct name_search;

/* @root is "/" on a real host. */
struct name_search *name_search_new(const char *root);
/* Does not wait for the threads that are still reading. */
void name_search_free(struct name_search *search);

/* Every later pass looks for @id, until it is found or removed. */
void name_search_add(struct name_search *search, const char *id);
/* The same for each container that the cgroup at @path is in. */
void name_search_add_path(struct name_search *search, const char *path);
void name_search_remove(struct name_search *search, const char *id);

/* Starts a pass, and returns at once. */
void name_search_start(struct name_search *search);

/*
 * Waits until the passes have ended or stalled, for @timeout at most. Sends @sink a NOTE_CONTAINER
 * for each id that was found since the last call.
 */
void name_search_collect(struct name_search *search, GTimeSpan timeout, struct sink *sink);

/* Fails if the system's files are unreadable or out of sight, or if a read has not returned. */
bool name_search_check(struct name_search *search, GError **error);
