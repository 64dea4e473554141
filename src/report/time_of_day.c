/* SPDX-License-Identifier: MIT */
#include "report/time_of_day.h"

#include <stdlib.h>
#include <time.h>

#define TM_FIRST_YEAR 1900

/* The date is what stands before and after the clock and its zone. Kubernetes puts a letter first.
 */
#define PATTERN                                                                                            \
	"\\A(?:[IWEF](?=\\d{4} ))?(?<before>[^:]*?)(?:(?<=\\d)T|(?<!\\d))"                                 \
	"(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<seconds>\\d\\d(?:\\.\\d+)?))? *(?<half>(?i)[AP]M\\b)? *" \
	"(?<offset>Z\\b|[-+]\\d\\d(?::?\\d\\d)?)? *(?<zone>[A-Z]{2,6}\\b)?(?<after> +\\d{4})?\\z"

/* Among them are those of ISO 8601, date, dmesg -T, systemctl, syslog and Kubernetes. */
static const char *const date_formats[] = {
	"",	    "%Y-%m-%d", "%Y/%m/%d", "%a %Y-%m-%d", "%a %b %d %Y", "%a %d %b %Y",
	"%b %d %Y", "%d %b %Y", "%b %d",    "%m%d",
};

static bool parse_date(const char *text, struct time_of_day *time)
{
	for (size_t i = 0; i < G_N_ELEMENTS(date_formats); i++) {
		struct tm parts = { .tm_year = -TM_FIRST_YEAR, .tm_mon = -1 };
		const char *rest = strptime(text, date_formats[i], &parts);

		if (!rest || *rest)
			continue;
		time->year = parts.tm_year + TM_FIRST_YEAR;
		time->month = parts.tm_mon + 1;
		time->day = parts.tm_mday;
		return true;
	}
	return false;
}

static bool parse_zone(const char *offset, const char *zone, struct time_of_day *time)
{
	struct tm parts = { 0 };

	time->has_offset = *offset || g_str_equal(zone, "UTC") || g_str_equal(zone, "GMT");
	if (!time->has_offset)
		g_strlcpy(time->zone, zone, sizeof(time->zone));
	if (*offset && !strptime(offset, "%z", &parts))
		return false;
	time->utc_offset = (int32_t)parts.tm_gmtoff;
	return labs(parts.tm_gmtoff) < G_TIME_SPAN_DAY / G_TIME_SPAN_SECOND;
}

static const char *part(const GMatchInfo *match, const char *name, GPtrArray *parts)
{
	char *text = g_match_info_fetch_named(match, name);

	g_ptr_array_add(parts, text);
	return text ? text : "";
}

bool time_of_day_parse(const char *text, struct time_of_day *time)
{
	g_autofree char *bare = g_strstrip(g_strdelimit(g_strdup(text), "[]", ' '));
	g_autoptr(GRegex) pattern = g_regex_new(PATTERN, G_REGEX_RAW, 0, NULL);
	g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *date = NULL;
	char half;

	if (!g_regex_match(pattern, bare, 0, &match))
		return false;
	*time = (struct time_of_day){
		.hour = (int)g_ascii_strtoull(part(match, "hour", parts), NULL, 10),
		.minute = (int)g_ascii_strtoull(part(match, "minute", parts), NULL, 10),
		.seconds = g_ascii_strtod(part(match, "seconds", parts), NULL),
		.has_fraction = strchr(part(match, "seconds", parts), '.'),
	};
	half = g_ascii_toupper(*part(match, "half", parts));
	if (time->hour > (half ? 12 : 23) || time->minute >= 60 || time->seconds >= 60)
		return false;
	if (half)
		time->hour = time->hour % 12 + (half == 'P' ? 12 : 0);
	date = g_strconcat(part(match, "before", parts), part(match, "after", parts), NULL);
	return parse_date(g_strstrip(date), time) &&
	       parse_zone(part(match, "offset", parts), part(match, "zone", parts), time);
}

GDateTime *time_of_day_moment(const struct time_of_day *time, int32_t utc_offset)
{
	g_autoptr(GTimeZone) zone =
		g_time_zone_new_offset(time->has_offset ? time->utc_offset : utc_offset);

	return g_date_time_new(zone, time->year, time->month, time->day, time->hour, time->minute,
			       time->seconds);
}
