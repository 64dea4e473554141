/* SPDX-License-Identifier: MIT */
/*
 * Decides when kmem watch samples. A container or a cache is a suspect once its held bytes have
 * risen in three snapshots in a row, by 1 MiB in all. A suspect gets a window, and then waits twice
 * as long each time for its next. All windows together take at most a tenth of any day.
 */
#pragma once

#include "model/catalog.h"

struct rises;

struct rises *rises_new(void);
void rises_free(struct rises *rises);

/* Takes in the last snapshot of @catalog. Returns who gets a window from @now on, or NULL. */
const char *rises_observe(struct rises *rises, struct catalog *catalog, uint64_t now);

/* When the last window ends, or 0. */
uint64_t rises_window_end(const struct rises *rises);
