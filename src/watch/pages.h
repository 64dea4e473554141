/* SPDX-License-Identifier: MIT */
/* The pages of kmem watch. Each is a view of its analysis, in one of the formats. */
#pragma once

#include "report/driver.h"
#include "watch/http.h"

/* What the pages tell beside the rows. Its owner keeps it up to date. */
struct watch_state {
	Query *query;
	Driver *driver;
	struct analysis *analysis; /* the driver's */
	const char *never_samples; /* why, or NULL */
	bool is_sampling;
	uint64_t sampling_time;
	uint64_t oom_kills;
	uint64_t failed_captures;
};

/* Their data is a struct watch_state. */
extern const struct http_page watch_pages[];

/* Starts an analysis that has what every page needs. @catalog must outlive it. */
void watch_state_start(struct watch_state *state, struct catalog *catalog);
void watch_state_clear(struct watch_state *state);
