/* SPDX-License-Identifier: MIT */
#include "cli/time_of_day.h"

#define TM_FIRST_YEAR 1900

/* Among them are those of ISO 8601, dmesg -T, systemctl, syslog and Kubernetes's own programs. */
static const char *const formats[] = {
	"%Y-%m-%dT%H:%M:%S",
	"%Y-%m-%d %H:%M:%S",
	"%Y/%m/%d %H:%M:%S",
	"%Y-%m-%dT%H:%M",
	"%Y-%m-%d %H:%M",
	"%a %b %d %H:%M:%S %Y",
	"%a %Y-%m-%d %H:%M:%S",
	"%b %d %H:%M:%S",
	"%m%d %H:%M:%S",
	"%H:%M:%S",
	"%H:%M",
};

static bool parse_as(const char *text, const char *format, struct time_of_day *time)
{
	char *rest;

	*time = (struct time_of_day){ .parts = { .tm_year = -1, .tm_mon = -1 } };
	rest = strptime(text, format, &time->parts);
	if (!rest)
		return false;
	if (*rest == '.')
		time->fraction = g_ascii_strtod(rest, &rest);
	rest += strspn(rest, " ");
	if (g_str_equal(rest, "UTC") || g_str_equal(rest, "GMT"))
		rest = "Z";
	/* Other abbreviations are ambiguous, and most likely those of the host's own zone. */
	time->has_zone = *rest && (strlen(rest) < 3 || rest[strspn(rest, G_CSET_A_2_Z)]);
	if (time->has_zone)
		rest = strptime(rest, "%z", &time->parts);
	return time->fraction < 1 && rest && !(time->has_zone && *rest);
}

bool time_of_day_parse(const char *text, struct time_of_day *time)
{
	g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(text), "[]", ' '));
	bool has_severity = *bare && strchr("IWEF", *bare) && g_ascii_isdigit(bare[1]);

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (parse_as(bare + has_severity, formats[i], time))
			return true;
	return false;
}

/* @shift moves it by days if it has no date, and else by years if it has no year. */
static GDateTime *in_zone(const struct time_of_day *time, GDateTime *start, GTimeZone *zone,
			  int shift)
{
	const struct tm *parts = &time->parts;
	g_autoptr(GDateTime) local = g_date_time_to_timezone(start, zone);
	g_autoptr(GDateTime) day = local ? g_date_time_add_days(local, shift) : NULL;
	int year = parts->tm_year + TM_FIRST_YEAR;
	int month = parts->tm_mon + 1;
	int day_of_month = parts->tm_mday;

	if (!day)
		return NULL;
	if (parts->tm_mon < 0)
		g_date_time_get_ymd(day, &year, &month, &day_of_month);
	else if (parts->tm_year == -1)
		year = g_date_time_get_year(local) + shift;
	return g_date_time_new(zone, year, month, day_of_month, parts->tm_hour, parts->tm_min,
			       parts->tm_sec + time->fraction);
}

static GTimeSpan distance(GDateTime *moment, GDateTime *start, GDateTime *end)
{
	GTimeSpan early = g_date_time_difference(start, moment);
	GTimeSpan late = g_date_time_difference(moment, end);

	return MAX(MAX(early, late), 0);
}

GDateTime *time_of_day_near(const struct time_of_day *time, GDateTime *start, GDateTime *end)
{
	g_autoptr(GTimeZone) given = g_time_zone_new_offset((gint32)time->parts.tm_gmtoff);
	g_autoptr(GTimeZone) local = g_time_zone_new_local();
	GTimeZone *zones[] = { time->has_zone ? given : g_date_time_get_timezone(start),
			       time->has_zone ? given : local };
	GDateTime *best = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(zones); i++) {
		for (int shift = -1; shift <= 1; shift++) {
			g_autoptr(GDateTime) moment = in_zone(time, start, zones[i], shift);

			if (moment &&
			    (!best || distance(moment, start, end) < distance(best, start, end))) {
				g_clear_pointer(&best, g_date_time_unref);
				best = g_steal_pointer(&moment);
			}
		}
	}
	return best;
}
