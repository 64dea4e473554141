/* SPDX-License-Identifier: MIT */
/* Reads a group's series of live bytes, in ten periods. */
#pragma once

#include "query/metrics.h"

#define TREND_PERIODS 10
/* A handful of objects can rise a few times in a row by chance. */
#define TREND_FEWEST_OBJECTS 32

/* In bytes a second over the second half, by which time a cache has had its chance to fill. */
double trend_rate(const struct sums *sums, double tick_seconds);

/* Whether it gained a fair part of what it holds in that half. */
bool trend_gained_late(const struct sums *sums);

/* Whether it did so steadily since the middle, or for most of the time and well past the middle. */
bool trend_rises(const struct sums *sums);

/* Whether it lost a fair part of what it holds in some period. */
bool trend_falls(const struct sums *sums);
