/* SPDX-License-Identifier: MIT */
/* Runs a plan, for every subcommand: it analyses the recordings, and draws a view of their rows. */
#pragma once

#include "ledger/analysis.h"
#include "report/planner.h"

typedef struct driver {
	const struct view *view;
	Plan *plan;
	GPtrArray *analyses;
	struct driver *overview; /* for a view that includes it; or NULL */
} Driver;

/* @query must be final, and outlive the driver. */
Driver *driver_new(const struct view *view, const Query *query, struct circumstances circumstances);
void driver_free(Driver *driver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Driver, driver_free)

/* Adds a recording, whose events the caller gives to the result's sink. The driver owns that. */
struct analysis *driver_add(const Driver *driver, struct catalog *catalog, const char *name);

/* Draws from the analyses of @other, whose plan must have every key that this one's has. */
void driver_borrow(Driver *driver, const Driver *other);

/* The document is valid until the analyses are next fed, pruned or drawn from. */
Document *driver_draw(const Driver *driver, struct view_options options);
