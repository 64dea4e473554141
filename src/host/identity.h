/* SPDX-License-Identifier: MIT */
/* Says where and when a capture is made. */
#pragma once

#include "model/sink.h"

/* The NOTE_CLOCK for @time, by how the clocks are set now. It lacks the clock of the log. */
struct note identity_clock(uint64_t time);

/* Notes the NOTE_RECORDING that began at @start, by host_now(), and the facts that go with it. */
void identity_note(uint64_t start, uint64_t flags, const char *source, struct sink *sink);
