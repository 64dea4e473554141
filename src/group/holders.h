/* SPDX-License-Identifier: MIT */
/* A snapshot's holders in groups, and in people's words. The document owns all that these return.
 */
#pragma once

#include "group/report.h"

/* Splits the holders of @payer by their container, their name and the object. The largest is first.
 */
const GPtrArray *holders_alike(const struct report *report, const struct group *payer);

/* Splits such a group of like holders by process. */
const GPtrArray *holders_processes(const struct report *report, const struct group *alike);

/* False for what stands in for objects, such as UNEXPLAINED. */
static inline bool holders_are_named(const struct group *alike)
{
	return *row_text(alike->first, "object") != '[';
}

bool holders_is_unexplained(const struct group *group);

/* The example of its largest row, or NULL. */
const char *holders_example(const struct group *group);

/* "python3 (pid 367)" or "/var/log", of any @row that has a holder. NULL if it has no name. */
const char *holders_name_of_row(const struct report *report, const struct row *row);

/* "python3 (pid 367)" for one process, or "30 nginx processes", with the container if it is not the
 * payer. */
const char *holders_name(const struct report *report, const struct group *group,
			 unsigned int processes);

/* "60,000 eventfds, in python3 (pid 367)", for a group of like holders. */
const char *holders_sentence(const struct report *report, const struct group *alike);

/* The pid of the process that has most of it. Null if there is none, or if @alike is NULL. */
struct cell holders_pid(const struct report *report, const struct group *alike);
