/* SPDX-License-Identifier: MIT */
/*
 * Finds containers' names, pods and images in the files that their engines keep. Other threads do
 * the reading, so every function here returns even if a file system hangs.
 */
#pragma once

#include "host/names/stores.h"

/* The longest that a search is waited for, however steadily it advances. */
#define NAME_SEARCH_LONGEST_WAIT (5 * G_TIME_SPAN_SECOND)

/*
 * Looks for the full ids in @ids, which ends with NULL, in one pass under @root ("/" on a real
 * host). Returns a table from each id that was found to its struct container_names, for the caller
 * to unref.
 */
GHashTable *container_names_find_all(const char *root, const char *const *ids);

/* A search that lasts for many passes, while the ids that it looks for come and go. */
struct name_search;

struct name_search *name_search_new(const char *root);
/* Does not wait for the threads that are still reading. */
void name_search_free(struct name_search *search);

/* Every later pass looks for @id, until it is found or removed. */
void name_search_add(struct name_search *search, const char *id);
void name_search_remove(struct name_search *search, const char *id);

/* Starts a pass, and returns at once. */
void name_search_start(struct name_search *search);

/*
 * Waits until the passes have ended or stalled, for @timeout at most. Returns the names that were
 * found since the last call, in a table like that of container_names_find_all().
 */
GHashTable *name_search_collect(struct name_search *search, GTimeSpan timeout);

/* Fails if the system's files are unreadable or out of sight, or if a read has not returned. */
bool name_search_check(struct name_search *search, GError **error);
