/* SPDX-License-Identifier: MIT */
#include "model/wall_clock.h"

#define DAY_SECONDS 86400

const struct note *wall_clock_setting(const struct catalog *catalog, uint64_t time)
{
	const struct note *const *settings = (const struct note *const *)catalog->clocks->pdata;
	unsigned int count = catalog->clocks->len;

	while (count > 1 && settings[count - 1]->clock.time > time)
		count--;
	return count ? settings[count - 1] : NULL;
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
		epoch, (GTimeSpan)(clock_setting_advance(setting, time).clock.wall / 1000));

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

	return last ? clock_setting_advance(last, time).clock.wall : 0;
}
