/* SPDX-License-Identifier: MIT */
/* Notes each change of the wall clock, the time zone, and the clock of the kernel's log. */
#pragma once

#include "model/sink.h"

/* All zeroes is one that has not looked yet. */
struct clock_watch {
	struct note setting; /* the last one that was noted */
	uint64_t last_look;  /* set it to the start of the recording */
	uint64_t log_due;
};

void clock_watch_look(struct clock_watch *watch, struct sink *sink);
