/* SPDX-License-Identifier: MIT */
/*
 * The directory of kmem watch. A capture is named after its start, in UTC, and its number in the
 * directory. One with an OOM kill ends in -oom.kmem. No other file is touched.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct capture_dir CaptureDir;

/* Makes it if it is missing, and locks it against a second kmem. @keep bounds its captures. */
CaptureDir *capture_dir_open(const char *path, uint64_t keep, GError **error);
void capture_dir_free(CaptureDir *dir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CaptureDir, capture_dir_free)

const char *capture_dir_path(const CaptureDir *dir);

/* The most that its captures may take: what it is to keep, or less if the disk is short of room. */
uint64_t capture_dir_room(const CaptureDir *dir);

/*
 * Removes the oldest captures, until @spare more bytes fit. Those with a kill go last, but get no
 * more than half of the room. The newest capture stays, and so does the last one with a kill.
 */
void capture_dir_trim(const CaptureDir *dir, uint64_t spare);

/* Returns the descriptor of a new capture, which is hidden until it is published, or -1. */
int capture_dir_create(CaptureDir *dir, GError **error);
bool capture_dir_publish(CaptureDir *dir, GError **error);
/* Removes the new capture, if it has not been published. */
void capture_dir_discard(const CaptureDir *dir);
/* Renames the last published capture, to say that it has an OOM kill. */
void capture_dir_mark_kill(CaptureDir *dir);
