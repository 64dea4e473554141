/* SPDX-License-Identifier: MIT */
/*
 * Finds the moment of each capture at which a clock showed a given time. It guesses nothing: a time
 * that fits several days, boots or settings of the clock is refused.
 *
 * @inputs is of Input. Each function sets one of @offsets for each input, counted from its start.
 * A moment before an input is its 0, and one after it lies past its duration.
 */
#pragma once

#include "report/input.h"
#include "report/time_of_day.h"

/* With @after, which may be NULL, a time without a day is the first such time from there on. */
bool moment_of_time_of_day(const GPtrArray *inputs, struct time_of_day time, const uint64_t *after,
			   uint64_t *offsets, GError **error);

/* @log is the time on a line of the kernel's log, in nanoseconds since the boot. */
bool moment_of_log_time(const GPtrArray *inputs, uint64_t log, uint64_t *offsets, GError **error);

/* The offset in @other of the moment that is @offset in @input. UINT64_MAX if there is no telling.
 */
uint64_t moment_in_other(const Input *input, uint64_t offset, const Input *other);
