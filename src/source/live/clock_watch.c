/* SPDX-License-Identifier: MIT */
#include "source/live/clock_watch.h"

#include "base/units.h"
#include "host/files.h"
#include "host/identity.h"
#include "model/clock_setting.h"
#include "source/perf/log_clock.h"

#define LOG_INTERVAL (600 * SECOND)
#define LOG_RETRY (10 * SECOND)

/* A change is dated to the look before, so that whatever follows a step has the new time. */
void clock_watch_look(struct clock_watch *watch, struct sink *sink)
{
	struct note shown = identity_clock(watch->last_look);
	bool is_first = !watch->setting.type;

	if (watch->last_look >= watch->log_due) {
		shown.clock.log = log_clock_at(watch->last_look);
		watch->log_due = watch->last_look + (shown.clock.log ? LOG_INTERVAL : LOG_RETRY);
	}
	if (!is_first && !shown.clock.log)
		shown.clock.log =
			clock_setting_advance(&watch->setting, watch->last_look).clock.log;
	if (is_first || clock_setting_was_set(&watch->setting, &shown)) {
		watch->setting = shown;
		sink_note(sink, &shown);
	}
	watch->last_look = host_now();
}
