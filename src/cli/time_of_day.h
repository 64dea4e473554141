/* SPDX-License-Identifier: MIT */
/* Reads a time of day as logs write it, and finds the day and the zone that it leaves out. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <time.h>

struct time_of_day {
	struct tm parts; /* the year and the month are -1 where they are left out */
	double fraction; /* of a second */
	bool has_zone;
};

bool time_of_day_parse(const char *text, struct time_of_day *time);

/*
 * The moment that lies nearest to the span from @start to @end. Without a zone, that of @start is
 * tried before this machine's. The caller frees it. It is NULL for a date that does not exist.
 */
GDateTime *time_of_day_near(const struct time_of_day *time, GDateTime *start, GDateTime *end);
