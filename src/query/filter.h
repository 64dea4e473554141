/* SPDX-License-Identifier: MIT */
/*
 * One KEY=GLOB. Its value is first taken as it stands. Unless that names something, it is also a
 * list with commas, whose terms may use any of the spellings of spellings.h. A filter remembers
 * which terms have met a value, and for the others what came nearest.
 */
#pragma once

#include "query/keys.h"

struct filter {
	const struct key *key;
	bool negated;
	char *glob;
	GRegex *regex;	     /* in place of the glob, or NULL */
	bool takes_subtrees; /* as -G does: a cgroup's path also matches, and all below it */
	const struct catalog *recorded_in; /* if it was a recording's own, the one it applies to */
	/* Private. */
	GArray *terms;
	bool is_literal;
};

struct filter *filter_new(const struct key *key, bool negated, const char *glob);
void filter_free(struct filter *filter);

/* "KEY=GLOB". The caller frees it. */
char *filter_text(const struct filter *filter);

/* Looks among the formatter's catalog for what the value, or a term, names as it stands. */
void filter_settle(struct filter *filter, const struct key_formatter *formatter);

/* These two pay no heed to filter->negated. */
bool filter_matches(const struct filter *filter, const struct key_formatter *formatter,
		    const struct attribution *attribution);
bool filter_matches_value(const struct filter *filter, const char *value);

/* Adds to @messages, which owns them, a cause and a remedy for each term that has met nothing. */
void filter_explain_misses(const struct filter *filter, GPtrArray *messages);

/* A remedy if it has left out what its container pays for, or else NULL. The caller frees it. */
char *filter_explain_payer(const struct filter *filter);

/* Sets the bytes of @mask that it depends on. */
void filter_mark(const struct filter *filter, struct attribution *mask);
