/* SPDX-License-Identifier: MIT */
/*
 * The stage that applies -G, and follows it across restarts. A path selects whatever cgroup has it.
 * A container comes back under a new path, so a new cgroup's events are kept until its name is
 * known, and its path joins the selection if the name matches.
 */
#pragma once

#include "host/names/selection.h"
#include "model/sink.h"

struct selector_setup {
	const Selection *selection;
	/* The hierarchy whose tags may decide to drop an event. -1 leaves that to the report. */
	int filter_hierarchy;
	/* Hears of each new cgroup that turns out not to be selected. */
	void (*reject)(uint64_t key, void *data);
	void *data;
};

/* Tells @next the paths that are selected so far. */
struct sink *selector_new(const struct selector_setup *setup, struct sink *next);
