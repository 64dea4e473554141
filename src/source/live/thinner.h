/* SPDX-License-Identifier: MIT */
/*
 * A stage that thins samples once more where they were freed within their own batch. Those are
 * nearly all that a busy site has, and they say nothing of what is live.
 */
#pragma once

#include "model/sink.h"

struct thinner;

struct thinner *thinner_new(uint32_t seed, struct sink *next);
void thinner_free(struct thinner *thinner);

struct sink *thinner_sink(struct thinner *thinner);
