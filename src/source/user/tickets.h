/* SPDX-License-Identifier: MIT */
/*
 * A stage that replaces the ticket at the end of a stack with the frames of that copy. If those
 * have not come yet, it defines the stack without them, and defines it again when they do.
 */
#pragma once

#include "model/sink.h"

struct tickets;

struct tickets *tickets_new(struct sink *next);
void tickets_free(struct tickets *tickets);

struct sink *tickets_sink(struct tickets *tickets);
