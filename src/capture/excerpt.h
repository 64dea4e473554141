/* SPDX-License-Identifier: MIT */
/*
 * Cuts a stretch out of a recording that is under way, so that it stands alone. It starts with the
 * setup, the cgroups and the last snapshot. Stacks and symbols follow when an event needs them.
 */
#pragma once

#include "model/catalog.h"
#include "model/sink.h"

/* Whether @note describes the recording as a whole, and so belongs into every excerpt. */
bool excerpt_is_setup(const struct note *note);

struct excerpt_source {
	const struct catalog *catalog; /* gets each note before the excerpt does */
	const GPtrArray *setup;
	/* Gives @sink the cgroups of all tasks, where events cannot tell those. */
	void (*describe_tasks)(struct sink *sink, void *data);
	void *data;
};

/* No event that is still to come may be older than @start. */
struct sink *excerpt_new(const struct excerpt_source *source, uint64_t start, struct sink *next);
