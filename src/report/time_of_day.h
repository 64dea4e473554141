/* SPDX-License-Identifier: MIT */
/* Reads a time of day as logs and date(1) write it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct time_of_day {
	int year, month, day; /* each is 0 where it is left out */
	int hour, minute;
	double seconds;
	bool has_fraction;
	bool has_offset;
	int32_t utc_offset;
	char zone[8]; /* an abbreviation that stands in place of the offset, or "" */
};

bool time_of_day_parse(const char *text, struct time_of_day *time);

/*
 * The moment of a @time that has its whole date, at its own offset or else at @utc_offset. It is
 * NULL for a date that does not exist. The caller frees it.
 */
GDateTime *time_of_day_moment(const struct time_of_day *time, int32_t utc_offset);
