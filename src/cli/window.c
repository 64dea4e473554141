/* SPDX-License-Identifier: MIT */
#include "cli/window.h"

#include "base/error.h"
#include "base/units.h"
#include "model/wall_clock.h"

#define SPAN_REMEDY "Write START,STOP, each in seconds or as a time of day. Either may be left out."
#define LATE_STOP (60 * SECOND)
#define DATE_FORMAT "%F %T %:z"

static bool parse_end(char *text, struct window_end *end, GError **error)
{
	if (!*g_strstrip(text))
		return true;
	end->form = strchr(text, ':') ? END_TIME_OF_DAY : END_OFFSET;
	if (end->form == END_OFFSET)
		return parse_time("--time", text, SECOND, &end->offset, error);
	return time_of_day_parse(text, &end->time) ||
	       fail_usage(error,
			  "--time: '%s' is no time of day\n"
			  "Write it like 14:03:22, 'Dec 29 14:03:22' or 2026-12-29T14:03:22+01:00.",
			  text);
}

static bool parse_span(struct window *window, const char *text, GError **error)
{
	/* ISO 8601 allows a comma before the fraction, and dmesg writes one. */
	g_autoptr(GRegex) comma =
		g_regex_new("(?<=:\\d\\d),(?=\\d{6}|\\d+[-+Z])", G_REGEX_RAW, 0, NULL);
	g_autofree char *plain = g_regex_replace_literal(comma, text, -1, 0, ".", 0, NULL);
	g_auto(GStrv) ends = g_strsplit(plain, ",", -1);

	/* One time of day is that of a line in a log, and the question is what was live then. */
	if (g_strv_length(ends) == 1 && strchr(text, ':'))
		return parse_end(ends[0], &window->to, error);
	if (g_strv_length(ends) != 2)
		return fail_usage(error, "--time: '%s' is no span\n" SPAN_REMEDY, text);
	if (!parse_end(ends[0], &window->from, error) || !parse_end(ends[1], &window->to, error))
		return false;
	return window->to.form != END_OFFSET || window->from.offset < window->to.offset ||
	       fail_usage(error, "--time: '%s' stops before it starts\nWrite START,STOP.", text);
}

bool window_parse(struct window *window, const char *time, const char *at, GError **error)
{
	unsigned int choice = 0;

	if (!parse_choice("--at", at, "oom|peak", &choice, error))
		return false;
	*window = (struct window){ .at = at ? AT_OOM + choice : AT_END };
	return !time || parse_span(window, time, error);
}

const char *window_moment(const struct window *window)
{
	if (window->at != AT_END)
		return window->at == AT_OOM ? "oom" : "peak";
	return window->to.form == END_TIME_OF_DAY ? "time" : NULL;
}

bool window_is_whole(const struct window *window)
{
	return window->at == AT_END && window->to.form == END_OPEN &&
	       window->from.form != END_TIME_OF_DAY && !window->from.offset;
}

static GDateTime *wall_time(const Input *input, uint64_t offset)
{
	return wall_clock_at(input->catalog, input->catalog->recording->recording.start + offset);
}

/* A moment before the recording is its start. */
static uint64_t offset_of(GDateTime *moment, GDateTime *start)
{
	GTimeSpan microseconds = g_date_time_difference(moment, start);

	return (uint64_t)CLAMP(microseconds, 0, INT64_MAX / 1000) * 1000;
}

/* A time of day is looked for from @after on. */
static bool place_end(const struct window_end *end, const Input *input, uint64_t after,
		      uint64_t *offset, GError **error)
{
	g_autoptr(GDateTime) start = wall_time(input, 0);
	g_autoptr(GDateTime) earliest = wall_time(input, MIN(after, input->duration));
	g_autoptr(GDateTime) last = wall_time(input, input->duration);
	g_autoptr(GDateTime) moment = NULL;

	if (end->form == END_OFFSET)
		*offset = end->offset;
	if (end->form != END_TIME_OF_DAY)
		return true;
	if (!start || !earliest || !last)
		return fail(error, "%s does not say when it was recorded\nGive --time in seconds.",
			    input->name);
	moment = time_of_day_near(&end->time, earliest, last);
	if (!moment)
		return fail_usage(error, "--time: there is no such day\n" SPAN_REMEDY);
	*offset = offset_of(moment, start);
	return true;
}

static bool fail_outside(const Input *input, GError **error)
{
	g_autoptr(GDateTime) start = wall_time(input, 0);
	g_autoptr(GDateTime) end = wall_time(input, input->duration);
	g_autofree char *from = g_date_time_format(start, DATE_FORMAT);
	g_autofree char *to = g_date_time_format(end, DATE_FORMAT);

	return fail(error,
		    "--time has no part of %s, which runs from %s to %s\n"
		    "Give times between those, in order, with the zone if it is another.",
		    input->name, from, to);
}

bool window_place(const struct window *window, const GPtrArray *inputs, struct span *spans,
		  GError **error)
{
	bool any = window->from.form != END_TIME_OF_DAY && window->to.form != END_TIME_OF_DAY;

	for (unsigned int i = 0; i < inputs->len; i++) {
		const Input *input = inputs->pdata[i];

		spans[i] = WHOLE_SPAN;
		if (!place_end(&window->from, input, 0, &spans[i].from, error) ||
		    !place_end(&window->to, input, spans[i].from, &spans[i].to, error))
			return false;
		/* A lone STOP far beyond the end is a wrong day or zone, and not a wish for all. */
		any |= spans[i].from < MIN(spans[i].to, input->duration) &&
		       (window->from.form != END_OPEN || spans[i].to < input->duration + LATE_STOP);
	}
	return any || fail_outside(inputs->pdata[0], error);
}

void window_end_at(const GPtrArray *inputs, unsigned int chosen, uint64_t time, struct span *spans)
{
	const struct catalog *catalog = ((const Input *)inputs->pdata[chosen])->catalog;
	g_autoptr(GDateTime) moment = wall_clock_at(catalog, time);

	for (unsigned int i = 0; i < inputs->len; i++) {
		g_autoptr(GDateTime) start = wall_time(inputs->pdata[i], 0);

		if (i == chosen)
			spans[i].to = time - MIN(time, catalog->recording->recording.start);
		else if (moment && start)
			spans[i].to = MIN(spans[i].to, offset_of(moment, start));
	}
}
