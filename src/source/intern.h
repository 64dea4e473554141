/* SPDX-License-Identifier: MIT */
/*
 * Gives each distinct label and stack an id, and defines it, whichever thread sees it first. Stacks
 * are endless, so one that has not come up for a while is given up, and gets a new id if it
 * returns.
 */
#pragma once

#include "model/sink.h"

struct interner;
struct intern_cache;

/* Definitions go to @sink, one at a time, from any thread. */
struct interner *interner_new(struct sink *sink);
void interner_free(struct interner *interner);

/* How many labels and stacks it has defined. */
uint32_t interner_count(struct interner *interner);

/* One thread's view. It takes a lock only for what it has not seen lately. */
struct intern_cache *intern_cache_new(struct interner *interner);
void intern_cache_free(struct intern_cache *cache);

/*
 * Each returns 0 for nothing. @hint is any number that tends to go with this label. @frames need
 * not be aligned.
 */
uint32_t intern_label(struct intern_cache *cache, const char *text, uint64_t hint);
uint32_t intern_stack(struct intern_cache *cache, const void *frames, size_t depth);
