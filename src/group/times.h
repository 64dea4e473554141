/* SPDX-License-Identifier: MIT */
/* Times of a recording, as people read them. The document owns the texts. */
#pragma once

#include "group/report.h"

/* By the host's clock, in a @format of g_date_time_format(). NULL if the capture has no date. */
const char *times_text(Document *document, const struct row_set *set, uint64_t time,
		       const char *format);

/* The format for people: a time of day, with the date if the captures are of several days. */
const char *times_format(const struct report *report);

/* In that format, or else as the seconds into the recording. */
const char *times_of_day(const struct report *report, const struct row_set *set, uint64_t time);
