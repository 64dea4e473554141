/* SPDX-License-Identifier: MIT */
/*
 * A stage that replaces the ticket at the end of a stack with the frames of that copy. If those
 * have not come yet, it defines the stack without them, and defines it again when they do.
 */
#pragma once

#include "model/sink.h"

struct sink *tickets_new(struct sink *next);
