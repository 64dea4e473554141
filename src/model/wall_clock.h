/* SPDX-License-Identifier: MIT */
/*
 * A recording's times, as its host's other clocks showed them. Those can be stepped, so a recording
 * has a NOTE_CLOCK for each setting, and a setting holds until the next.
 */
#pragma once

#include "model/catalog.h"
#include "model/clock_setting.h"

/* The setting that holds at @time. NULL if the capture has no date. */
const struct note *wall_clock_setting(const struct catalog *catalog, uint64_t time);

/* In seconds, and less than a day even if the capture is damaged. */
int32_t wall_clock_utc_offset(const struct note *setting);

/* What @setting shows at @time. It is in UTC if the capture has no zone. The caller frees it. */
GDateTime *wall_clock_read(const struct note *setting, uint64_t time);

/* Likewise, by the setting that holds then. NULL if the capture has no date. */
GDateTime *wall_clock_at(const struct catalog *catalog, uint64_t time);

/*
 * Nanoseconds since 1970 by the last setting, which most likely is the right one. This orders the
 * times of several boots or hosts. It is 0 if the capture has no date.
 */
uint64_t wall_clock_order(const struct catalog *catalog, uint64_t time);
