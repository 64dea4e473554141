/* SPDX-License-Identifier: MIT */
/*
 * Decides when kmem watch samples.
 *
 * A container or a cache rises when it passes its last high by a third of a MiB. After three rises
 * it is growing, however many flat snapshots lie between them. It stops growing when it has given
 * all of that back, or when its next rise is twice as late as its last two were.
 *
 * One that is growing gets a window, and then waits twice as long each time for its next. Reports
 * show what is live from the last window alone, so a window stays open until it has seen a rise of
 * each one that is growing. All windows together take at most a tenth of any day.
 */
#pragma once

#include "model/catalog.h"

struct windows;

struct windows *windows_new(void);
void windows_free(struct windows *windows);

/* Takes in the last snapshot of @catalog. Returns who gets a window from @now on, or NULL. */
const char *windows_observe(struct windows *windows, struct catalog *catalog, uint64_t now);

/* When the last window ends, unless a later snapshot changes that; or 0. */
uint64_t windows_end(const struct windows *windows);
