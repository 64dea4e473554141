/* SPDX-License-Identifier: MIT */
#include "group/times.h"

#include "model/wall_clock.h"

const char *times_text(Document *document, const struct row_set *set, uint64_t time,
		       const char *format)
{
	g_autoptr(GDateTime) moment = wall_clock_at(set->catalog, time);
	g_autofree char *text = moment ? g_date_time_format(moment, format) : NULL;

	return text ? document_text(document, "%s", text) : NULL;
}

static bool is_on_day(const struct report *report, const struct row_set *set, uint64_t time,
		      const char *day)
{
	return g_strcmp0(times_text(report->document, set, time, "%F"), day) == 0;
}

/* A time of day is enough for people where all that was recorded is of one day. */
const char *times_format(const struct report *report)
{
	const struct row_set *first = report_set(report, 0);
	const char *day = times_text(report->document, first, first->end, "%F");

	for (unsigned int i = 0; i < report->sets->len; i++) {
		const struct row_set *set = report_set(report, i);
		const GPtrArray *settings = set->catalog->clocks;

		if (!is_on_day(report, set, 0, day) ||
		    !is_on_day(report, set, set->recording_end, day))
			return "%F %T";
		for (unsigned int j = 0; j < settings->len; j++)
			if (!is_on_day(report, set,
				       ((const struct note *)settings->pdata[j])->clock.time, day))
				return "%F %T";
	}
	return "%T";
}

const char *times_of_day(const struct report *report, const struct row_set *set, uint64_t time)
{
	const char *clock = times_text(report->document, set, time, times_format(report));

	return clock ? clock :
		       document_text(report->document, "%.0f s",
				     catalog_seconds(set->catalog, time));
}
