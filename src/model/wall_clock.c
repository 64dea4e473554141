/* SPDX-License-Identifier: MIT */
#include "model/wall_clock.h"

#define DAY_SECONDS 86400
/* Two readings of the same setting differ by less than this. */
#define TOLERANCE (50 * MILLISECOND)

const struct note *wall_clock_setting(const struct catalog *catalog, uint64_t time)
{
	const struct note *const *settings = (const struct note *const *)catalog->clocks->pdata;
	unsigned int count = catalog->clocks->len;

	while (count > 1 && settings[count - 1]->clock.time > time)
		count--;
	return count ? settings[count - 1] : NULL;
}

struct note wall_clock_advance(const struct note *setting, uint64_t time)
{
	struct note advanced = *setting;

	advanced.clock.time = time;
	advanced.clock.wall += time - setting->clock.time;
	advanced.clock.log += setting->clock.log ? time - setting->clock.time : 0;
	return advanced;
}

static bool differ(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b) >= TOLERANCE;
}

bool wall_clock_was_set(const struct note *setting, const struct note *later)
{
	const struct note expected = wall_clock_advance(setting, later->clock.time);

	return differ(expected.clock.wall, later->clock.wall) ||
	       expected.clock.utc_offset != later->clock.utc_offset ||
	       (later->clock.log && differ(expected.clock.log, later->clock.log)) ||
	       (*later->clock.zone && !g_str_equal(expected.clock.zone, later->clock.zone));
}

int32_t wall_clock_utc_offset(const struct note *setting)
{
	return (int32_t)(setting->clock.utc_offset % DAY_SECONDS);
}

GDateTime *wall_clock_read(const struct note *setting, uint64_t time)
{
	g_autoptr(GTimeZone) zone = g_time_zone_new_offset(wall_clock_utc_offset(setting));
	g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
	g_autoptr(GDateTime) moment = g_date_time_add(
		epoch, (GTimeSpan)(wall_clock_advance(setting, time).clock.wall / 1000));

	return g_date_time_to_timezone(moment, zone);
}

GDateTime *wall_clock_at(const struct catalog *catalog, uint64_t time)
{
	const struct note *setting = wall_clock_setting(catalog, time);

	return setting ? wall_clock_read(setting, MAX(time, catalog->recording->recording.start)) :
			 NULL;
}

uint64_t wall_clock_order(const struct catalog *catalog, uint64_t time)
{
	const struct note *last = wall_clock_setting(catalog, UINT64_MAX);

	return last ? wall_clock_advance(last, time).clock.wall : 0;
}

struct note wall_clock_of_recording(const struct note *recording)
{
	uint64_t seconds = recording->recording.wall_seconds;

	return *NOTE(NOTE_CLOCK, clock, recording->recording.start,
		     seconds && seconds < UINT64_MAX / SECOND ?
			     seconds * SECOND + recording->recording.wall_nanoseconds % SECOND :
			     0,
		     0, recording->recording.utc_offset, "");
}
