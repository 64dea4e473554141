/* SPDX-License-Identifier: MIT */
#include "report/time_range.h"

#include "base/error.h"
#include "base/text.h"
#include "model/wall_clock.h"
#include "report/moment.h"

#define SPAN_REMEDY "Write START,STOP, each in seconds or as a time of day. Either may be left out."
#define LATE_STOP (60 * SECOND)
#define DATE_FORMAT "%F %T %:z"
/* ISO 8601 allows a comma before the fraction, and dmesg and many loggers write one. */
#define FRACTION_COMMA \
	"(?<=\\d:\\d\\d:\\d\\d),(?=(\\d{3}){1,3}($|[ ,\\]])|\\d+(Z|[-+]\\d\\d(:?\\d\\d)?)\\]?\\s*(,|$))"
#define WEEKDAY_COMMA "(?<=Mon|Tue|Wed|Thu|Fri|Sat|Sun),"

static bool is_dated(const struct range_end *end)
{
	return end->form == END_TIME_OF_DAY || end->form == END_LOG_TIME;
}

static bool parse_end(char *text, struct range_end *end, GError **error)
{
	if (!*g_strstrip(text))
		return true;
	if (!strchr(text, ':')) {
		end->form = *text == '[' && g_str_has_suffix(text, "]") ? END_LOG_TIME : END_OFFSET;
		if (end->form == END_LOG_TIME)
			g_strstrip(g_strdelimit(text, "[]", ' '));
		return parse_time("--time", text, SECOND, &end->offset, error);
	}
	end->form = END_TIME_OF_DAY;
	return time_of_day_parse(text, &end->time) ||
	       fail_usage(error,
			  "--time: '%s' is no time of day\n"
			  "Write it like 14:03:22, 'Dec 29 14:03:22' or 2026-12-29T14:03:22+01:00.",
			  text);
}

static bool parse_span(struct time_range *range, const char *text, GError **error)
{
	g_autofree char *pointed = text_replace(text, FRACTION_COMMA, ".");
	g_autofree char *plain = text_replace(pointed, WEEKDAY_COMMA, "");
	g_auto(GStrv) ends = g_strsplit(plain, ",", -1);

	if (g_regex_match_simple("\\d:\\d\\d:\\d\\d,\\d+\\s*$", plain, G_REGEX_RAW, 0))
		return fail_usage(
			error,
			"--time: '%s' ends in a fraction of a second, or in a STOP\n"
			"Write a fraction after a point, or a STOP with its unit, like 30s.",
			text);
	/* One such time is that of a line in a log, and the question is what was live then. */
	if (g_strv_length(ends) == 1 && strpbrk(text, ":["))
		return parse_end(ends[0], &range->to, error);
	if (g_strv_length(ends) != 2)
		return fail_usage(error, "--time: '%s' is no span\n" SPAN_REMEDY, text);
	if (!parse_end(ends[0], &range->from, error) || !parse_end(ends[1], &range->to, error))
		return false;
	return range->to.form == END_OPEN || range->to.form == END_TIME_OF_DAY ||
	       (range->from.form != END_OPEN && range->from.form != range->to.form) ||
	       range->from.offset < range->to.offset ||
	       fail_usage(error, "--time: '%s' stops before it starts\nWrite START,STOP.", text);
}

bool time_range_parse(struct time_range *range, const char *time, const char *at, GError **error)
{
	unsigned int choice = 0;

	if (!parse_choice("--at", at, "oom|peak", &choice, error))
		return false;
	*range = (struct time_range){ .at = at ? AT_OOM + choice : AT_END };
	return !time || parse_span(range, time, error);
}

const char *time_range_moment(const struct time_range *range)
{
	if (range->at != AT_END)
		return range->at == AT_OOM ? "oom" : "peak";
	return is_dated(&range->to) ? "time" : NULL;
}

bool time_range_is_whole(const struct time_range *range)
{
	return range->at == AT_END && range->to.form == END_OPEN && !is_dated(&range->from) &&
	       !range->from.offset;
}

bool time_range_is_dated(const struct time_range *range)
{
	return range->at != AT_END || is_dated(&range->from) || is_dated(&range->to);
}

/* Leaves @offsets alone if @end is open. */
static bool place_end(const struct range_end *end, const GPtrArray *inputs, const uint64_t *after,
		      uint64_t *offsets, GError **error)
{
	if (end->form == END_TIME_OF_DAY)
		return moment_of_time_of_day(inputs, end->time, after, offsets, error);
	if (end->form == END_LOG_TIME)
		return moment_of_log_time(inputs, end->offset, offsets, error);
	for (unsigned int i = 0; end->form == END_OFFSET && i < inputs->len; i++)
		offsets[i] = end->offset;
	return true;
}

static void append_time(GString *text, const Input *input, uint64_t offset, bool since_boot)
{
	uint64_t time = input->start + offset;
	g_autoptr(GDateTime) moment = since_boot ? NULL : wall_clock_at(input->catalog, time);
	g_autofree char *date = moment ? g_date_time_format(moment, DATE_FORMAT) : NULL;

	if (date)
		g_string_append(text, date);
	else
		g_string_append_printf(text, "[%.1f]", (double)time / SECOND);
}

static bool fail_outside(const struct time_range *range, const GPtrArray *inputs, GError **error)
{
	bool since_boot = range->from.form == END_LOG_TIME || range->to.form == END_LOG_TIME;
	g_autoptr(GString) ranges = g_string_new(NULL);

	for (unsigned int i = 0; i < inputs->len; i++) {
		const Input *input = inputs->pdata[i];

		g_string_append_printf(ranges, "%s%s, which runs from ", i ? ", or of " : "",
				       input->name);
		append_time(ranges, input, 0, since_boot);
		g_string_append(ranges, " to ");
		append_time(ranges, input, input->duration, since_boot);
	}
	return fail(error,
		    "--time has no part of %s\n"
		    "Give times between those, in order, with the zone if it is another.",
		    ranges->str);
}

bool time_range_place(const struct time_range *range, const GPtrArray *inputs, GError **error)
{
	g_autofree uint64_t *from = g_new0(uint64_t, inputs->len);
	g_autofree uint64_t *to = g_new0(uint64_t, inputs->len);
	bool has_start = range->from.form != END_OPEN;
	bool any = !is_dated(&range->from) && !is_dated(&range->to);

	if (!place_end(&range->from, inputs, NULL, from, error) ||
	    !place_end(&range->to, inputs, is_dated(&range->from) ? from : NULL, to, error))
		return false;
	for (unsigned int i = 0; i < inputs->len; i++) {
		Input *input = inputs->pdata[i];

		input->span = (struct span){ from[i],
					     range->to.form == END_OPEN ? WHOLE_SPAN.to : to[i] };
		/* A lone STOP far beyond the end is a wrong day or zone, and not a wish for all. */
		any |= input->span.from < MIN(input->span.to, input->duration) &&
		       (has_start || input->span.to < input->duration + LATE_STOP);
	}
	return any || fail_outside(range, inputs, error);
}

void time_range_end_at(const GPtrArray *inputs, const Input *chosen, uint64_t time)
{
	for (unsigned int i = 0; i < inputs->len; i++) {
		Input *input = inputs->pdata[i];
		uint64_t end = moment_in_other(chosen, input_offset(chosen, time), input);

		input->span.to = MIN(input->span.to, end);
	}
}
