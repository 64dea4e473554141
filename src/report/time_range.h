/* SPDX-License-Identifier: MIT */
/* --time and --at: the part of each capture that a report is of. */
#pragma once

#include "report/input.h"
#include "report/time_of_day.h"

enum range_at {
	AT_END,
	AT_OOM,
	AT_PEAK,
};

struct range_end {
	enum {
		END_OPEN,
		END_OFFSET,
		END_TIME_OF_DAY,
		END_LOG_TIME,
	} form;
	uint64_t offset; /* from the start, or for END_LOG_TIME from the boot */
	struct time_of_day time;
};

/* All zeroes is the whole of each capture. */
struct time_range {
	struct range_end from, to;
	enum range_at at;
};

/* Either text may be NULL. */
bool time_range_parse(struct time_range *range, const char *time, const char *at, GError **error);

/* What it ends at, as view_options has that. */
const char *time_range_moment(const struct time_range *range);

bool time_range_is_whole(const struct time_range *range);

/* Whether it is the same time for all inputs, and not so many seconds into each. */
bool time_range_is_dated(const struct time_range *range);

/* Sets the span of each of @inputs to that of --time. */
bool time_range_place(const struct time_range *range, const GPtrArray *inputs, GError **error);

/* Ends the span of @chosen, one of @inputs, at its @time, and the others' at the same moment. */
void time_range_end_at(const GPtrArray *inputs, const Input *chosen, uint64_t time);
