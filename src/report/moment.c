/* SPDX-License-Identifier: MIT */
#include "report/moment.h"

#include "base/error.h"
#include "base/units.h"
#include "model/wall_clock.h"

#define HALF_YEAR_DAYS 182
/* A capture with more days or years than this is damaged. */
#define MOST_DATES 40000

/* A part of an input in which the clocks were not set. */
struct period {
	const struct note *setting;
	uint64_t start, end;
};

/* The moment of an input that is nearest to a time. */
struct match {
	uint64_t offset;
	uint64_t distance;     /* 0 if the clock did show that time */
	uint64_t other_offset; /* at which it showed it again, or 0 */
};

static struct period period_at(const Input *input, unsigned int index)
{
	const GPtrArray *clocks = input->catalog->clocks;
	const struct note *const *settings = (const struct note *const *)clocks->pdata;
	uint64_t end = input->start + input->duration;

	return (struct period){
		settings[index],
		CLAMP(index ? settings[index]->clock.time : 0, input->start, end),
		CLAMP(index + 1 < clocks->len ? settings[index + 1]->clock.time : end, input->start,
		      end),
	};
}

/* Takes in that the time lies @nanoseconds after the start of @period, by that one's setting. */
static void consider(struct match *match, const Input *input, struct period period,
		     double nanoseconds)
{
	double within = CLAMP(nanoseconds, 0, (double)(period.end - period.start));
	bool is_last = period.end == input->start + input->duration;
	uint64_t distance = (uint64_t)MIN(ABS(nanoseconds - within), 0x1p62);
	uint64_t offset = period.start - input->start + (uint64_t)within +
			  (is_last && nanoseconds > within ? distance : 0);

	if (!distance && !match->distance && offset > match->offset + SECOND)
		match->other_offset = offset;
	if (distance < match->distance)
		*match = (struct match){ offset, distance };
}

static struct match match_time_of_day(const Input *input, const struct time_of_day *time)
{
	struct match match = { .distance = UINT64_MAX };

	for (unsigned int i = 0; i < input->catalog->clocks->len; i++) {
		const struct period period = period_at(input, i);
		g_autoptr(GDateTime) start = wall_clock_read(period.setting, period.start);
		g_autoptr(GDateTime) moment =
			time_of_day_moment(time, wall_clock_utc_offset(period.setting));

		if (moment)
			consider(&match, input, period,
				 1000 * (double)g_date_time_difference(moment, start));
	}
	return match;
}

static bool take_offset_if_named(struct time_of_day *time, GDateTime *moment)
{
	if (!g_str_equal(g_date_time_get_timezone_abbreviation(moment), time->zone))
		return false;
	time->utc_offset = (int32_t)(g_date_time_get_utc_offset(moment) / G_TIME_SPAN_SECOND);
	return true;
}

/* An abbreviation can mean several zones, so only the hosts' own and this machine's are known. */
static bool resolve_zone(const GPtrArray *inputs, struct time_of_day *time, GError **error)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_local();
	g_autoptr(GDateTime) other_season = g_date_time_add_days(now, HALF_YEAR_DAYS);

	time->has_offset = true;
	for (unsigned int i = 0; i < inputs->len; i++) {
		const GPtrArray *clocks = ((const Input *)inputs->pdata[i])->catalog->clocks;

		for (unsigned int j = 0; j < clocks->len; j++) {
			const struct note *setting = clocks->pdata[j];

			if (!g_str_equal(setting->clock.zone, time->zone))
				continue;
			time->utc_offset = wall_clock_utc_offset(setting);
			return true;
		}
	}
	return take_offset_if_named(time, now) || take_offset_if_named(time, other_season) ||
	       fail_usage(error,
			  "--time: %s is the zone of neither the capture nor this machine\n"
			  "Write its offset in its place, like +01:00.",
			  time->zone);
}

/* Dates are numbers here, as GDate counts days. */
static void add_dates(GHashTable *dates, const struct time_of_day *time, struct period period)
{
	g_autoptr(GDateTime) start = wall_clock_read(period.setting, period.start);
	uint64_t days = (period.end - period.start) / 1000 / G_TIME_SPAN_DAY;
	GDate date = { 0 };

	g_date_set_dmy(&date, g_date_time_get_day_of_month(start), g_date_time_get_month(start),
		       g_date_time_get_year(start));
	/* A zone that differs from the host's can be two days away from it. */
	g_date_subtract_days(&date, time->month ? HALF_YEAR_DAYS : 2);
	days += time->month ? 2 * HALF_YEAR_DAYS + 2 : 5;
	for (; days-- && g_hash_table_size(dates) < MOST_DATES; g_date_add_days(&date, 1))
		if (!time->month || ((int)g_date_get_month(&date) == time->month &&
				     g_date_get_day(&date) == time->day))
			g_hash_table_add(dates, GUINT_TO_POINTER(g_date_get_julian(&date)));
}

static int compare_dates(const void *left, const void *right)
{
	return COMPARE(left, right);
}

/* The dates that @time could be on, in order. The caller frees the list. */
static GList *list_dates(const GPtrArray *inputs, const struct time_of_day *time)
{
	g_autoptr(GHashTable) dates = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < inputs->len; i++) {
		const Input *input = inputs->pdata[i];

		for (unsigned int j = 0; j < input->catalog->clocks->len; j++)
			add_dates(dates, time, period_at(input, j));
	}
	return g_list_sort(g_hash_table_get_keys(dates), compare_dates);
}

static struct time_of_day on_date(struct time_of_day time, const GList *item)
{
	GDate date = { 0 };

	g_date_set_julian(&date, GPOINTER_TO_UINT(item->data));
	time.year = g_date_get_year(&date);
	time.month = g_date_get_month(&date);
	time.day = g_date_get_day(&date);
	return time;
}

/* How far @time is from the nearest input, or from its part after the offset in @after. */
static uint64_t distance_of(const GPtrArray *inputs, const struct time_of_day *time,
			    const uint64_t *after)
{
	uint64_t nearest = UINT64_MAX;

	for (unsigned int i = 0; i < inputs->len; i++) {
		const struct match match = match_time_of_day(inputs->pdata[i], time);
		uint64_t early = after ? after[i] - MIN(after[i], match.offset) : 0;

		nearest = MIN(nearest, MAX(match.distance, early));
	}
	return nearest;
}

static bool resolve_date(const GPtrArray *inputs, struct time_of_day *time, const uint64_t *after,
			 GError **error)
{
	g_autoptr(GList) dates = list_dates(inputs, time);
	uint64_t nearest = UINT64_MAX;
	struct time_of_day best = *time;

	for (const GList *item = dates; item; item = item->next) {
		const struct time_of_day dated = on_date(*time, item);
		uint64_t distance = distance_of(inputs, &dated, after);

		if (!distance && !nearest && !after)
			return fail_usage(
				error,
				"--time: %02d:%02d was recorded on %d-%02d-%02d, and again on %d-%02d-%02d\n"
				"Give the whole date, like '%d-%02d-%02d %02d:%02d'.",
				best.hour, best.minute, best.year, best.month, best.day, dated.year,
				dated.month, dated.day, dated.year, dated.month, dated.day,
				dated.hour, dated.minute);
		if (distance < nearest) {
			nearest = distance;
			best = dated;
		}
	}
	*time = best;
	return true;
}

bool moment_of_time_of_day(const GPtrArray *inputs, struct time_of_day time, const uint64_t *after,
			   uint64_t *offsets, GError **error)
{
	for (unsigned int i = 0; i < inputs->len; i++)
		if (!((const Input *)inputs->pdata[i])->catalog->clocks->len)
			return fail(error,
				    "%s does not say when it was recorded\nGive --time in seconds.",
				    ((const Input *)inputs->pdata[i])->name);
	if ((*time.zone && !resolve_zone(inputs, &time, error)) ||
	    (!time.year && !resolve_date(inputs, &time, after, error)))
		return false;
	for (unsigned int i = 0; i < inputs->len; i++) {
		const Input *input = inputs->pdata[i];
		const struct match match = match_time_of_day(input, &time);

		if (match.distance == UINT64_MAX)
			return fail_usage(error, "--time: there is no such day\nCheck the date.");
		if (match.other_offset)
			return fail_usage(
				error,
				"--time: the clock in %s was set back, and showed that time both %.1f s and %.1f s in\n"
				"Give one of those, like --time ,%.1f",
				input->name, (double)match.offset / SECOND,
				(double)match.other_offset / SECOND,
				(double)match.other_offset / SECOND);
		offsets[i] = match.offset;
	}
	return true;
}

static bool knows_log_clock(const Input *input)
{
	const struct note *last = wall_clock_setting(input->catalog, UINT64_MAX);

	return last && last->clock.log;
}

/* Without a reading of the log's clock, it is taken to have kept up with the capture's own. */
static struct match match_log_time(const Input *input, uint64_t log)
{
	struct match match = { .distance = UINT64_MAX };

	if (!knows_log_clock(input))
		consider(&match, input,
			 (struct period){ NULL, input->start, input->start + input->duration },
			 (double)log - (double)input->start);
	for (unsigned int i = 0; i < input->catalog->clocks->len; i++) {
		const struct period period = period_at(input, i);

		if (period.setting->clock.log)
			consider(&match, input, period,
				 (double)log -
					 (double)clock_setting_advance(period.setting, period.start)
						 .clock.log);
	}
	return match;
}

bool moment_of_log_time(const GPtrArray *inputs, uint64_t log, uint64_t *offsets, GError **error)
{
	const Input *chosen = inputs->pdata[0];
	struct match best = match_log_time(chosen, log);

	for (unsigned int i = 1; i < inputs->len; i++) {
		const Input *input = inputs->pdata[i];
		const struct match match = match_log_time(input, log);

		if (!match.distance && !best.distance &&
		    !catalog_is_of_same_boot(input->catalog, chosen->catalog))
			return fail_usage(
				error,
				"--time: both %s and %s were recorded %.1f s after a boot\n"
				"Give the time of day, which `dmesg -T` shows, or the captures of one boot.",
				chosen->name, input->name, (double)log / SECOND);
		if (match.distance < best.distance) {
			chosen = input;
			best = match;
		}
	}
	if (!knows_log_clock(chosen))
		sink_warn(
			&chosen->catalog->sink, false,
			"the capture does not say how far the clock of the kernel's log had drifted, "
			"so --time may be off by seconds");
	for (unsigned int i = 0; i < inputs->len; i++)
		offsets[i] = moment_in_other(chosen, best.offset, inputs->pdata[i]);
	return true;
}

uint64_t moment_in_other(const Input *input, uint64_t offset, const Input *other)
{
	uint64_t moment = input->start + offset;
	uint64_t start = other->start;

	if (input != other && !catalog_is_of_same_boot(input->catalog, other->catalog)) {
		moment = wall_clock_order(input->catalog, moment);
		start = wall_clock_order(other->catalog, start);
		if (!moment || !start)
			return UINT64_MAX;
	}
	return moment - MIN(moment, start);
}
