/* SPDX-License-Identifier: MIT */
/*
 * A stage that thins samples once more where they were freed within their own batch. Those are
 * nearly all that a busy site has, and they say nothing of what is live.
 */
#pragma once

#include "model/sink.h"

struct sink *thinner_new(uint32_t seed, struct sink *next);
