/* SPDX-License-Identifier: MIT */
/* What every subcommand shares in talking to the user: messages and exit statuses. */
#pragma once

#include "base/error.h"

enum {
	EXIT_DONE,
	EXIT_FAILED,
	EXIT_USAGE,
	EXIT_INCOMPLETE,
};

#define DEFAULT_CAPTURE "kmem.data"

/* Prints to stderr, after "kmem: ". Further lines are indented. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/*
 * A daemon's log should hear of each kind of trouble once. This is true the first time that it gets
 * a @warning, whatever numbers that has. It is for the main thread.
 */
bool say_is_news(const char *warning);

/* A line on stderr that the next one replaces, if that is a terminal. NULL removes it. */
void say_progress(const char *line);

/* For work that is mostly quick. Start with all zeroes. */
struct progress {
	gint64 due;
	bool shown;
};

/* Shows how much is @done, from 0 to 1, once the work has taken a while. */
void progress_show(struct progress *progress, const char *action, double done, const char *remark);
void progress_end(const struct progress *progress);
