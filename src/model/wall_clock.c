/* SPDX-License-Identifier: MIT */
#include "model/wall_clock.h"

#include "base/units.h"

#define DAY_SECONDS 86400
/* GDateTime ends with the year 9999. */
#define LATEST_SECOND (UINT64_C(1) << 37)

GDateTime *wall_clock_at(const struct catalog *catalog, uint64_t time)
{
	const struct note *note = catalog->recording;
	g_autoptr(GTimeZone) zone =
		g_time_zone_new_offset((gint32)(note->recording.utc_offset % DAY_SECONDS));
	g_autoptr(GDateTime) second = NULL;
	g_autoptr(GDateTime) moment = NULL;

	if (!note->recording.wall_seconds || note->recording.wall_seconds > LATEST_SECOND)
		return NULL;
	second = g_date_time_new_from_unix_utc((gint64)note->recording.wall_seconds);
	moment = g_date_time_add(second,
				 (GTimeSpan)((time - MIN(time, note->recording.start)) / 1000 +
					     note->recording.wall_nanoseconds % SECOND / 1000));
	return moment ? g_date_time_to_timezone(moment, zone) : NULL;
}
