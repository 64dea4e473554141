/* SPDX-License-Identifier: MIT */
/* The files that a report's operands stand for. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct listed_capture {
	char *path;
	/* It was found in a directory, or is empty, as a crash leaves the newest capture. */
	bool may_be_left_out;
};

/*
 * Returns at least one struct listed_capture, or NULL. A directory stands for its files that end in
 * .kmem. The caller frees the array.
 */
GPtrArray *capture_list(char **paths, GError **error);
