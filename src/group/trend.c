/* SPDX-License-Identifier: MIT */
#include "group/trend.h"

#define MIDDLE (TREND_PERIODS / 2)
#define PERIOD_TICKS (SERIES_LENGTH / TREND_PERIODS)

static double live_at(const struct sums *sums, unsigned int period)
{
	uint64_t bytes = sums->series && period ? sums->series[period * PERIOD_TICKS - 1] : 0;

	return (double)bytes;
}

static double late_gain(const struct sums *sums)
{
	return live_at(sums, TREND_PERIODS) - live_at(sums, MIDDLE);
}

double trend_rate(const struct sums *sums, double tick_seconds)
{
	return late_gain(sums) / (tick_seconds * SERIES_LENGTH / 2);
}

bool trend_gained_late(const struct sums *sums)
{
	return late_gain(sums) > live_at(sums, TREND_PERIODS) / 5;
}

static unsigned int rises_since(const struct sums *sums, unsigned int period)
{
	unsigned int rises = 0;

	for (; period < TREND_PERIODS; period++)
		rises += live_at(sums, period + 1) > live_at(sums, period);
	return rises;
}

bool trend_rises(const struct sums *sums)
{
	unsigned int late = rises_since(sums, MIDDLE);

	return trend_gained_late(sums) && (late >= 4 || (late >= 2 && rises_since(sums, 0) >= 6));
}

bool trend_falls(const struct sums *sums)
{
	for (unsigned int period = 0; period < TREND_PERIODS; period++)
		if (live_at(sums, period) - live_at(sums, period + 1) >
		    live_at(sums, TREND_PERIODS) / 10)
			return true;
	return false;
}
