/* SPDX-License-Identifier: MIT */
/* A snapshot's holders in groups, and in people's words. The document owns all that these return.
 */
#pragma once

#include "group/report.h"

/* Asks for them by @list, with the largest first. */
struct grouping_request holders_request(const struct report *report, const GPtrArray *list);

/* Groups them so. */
Grouping *holders_group(const struct report *report, const GPtrArray *list);

/*
 * Groups them by @list, and then by the holder's container, its name and the object. Each group has
 * one child for each of its processes.
 */
Grouping *holders_group_alike(const struct report *report, const GPtrArray *list);

/* The rest take a group of one of those groupings. */

/* Its largest row, which stands for it. */
const struct row *holders_largest(const struct group *group);

bool holders_is_unexplained(const struct group *group);

/* That row's example, or NULL. */
const char *holders_example(const struct group *group);

/* Of a group of like holders: the child that has at least half of it, or else NULL. */
const struct group *holders_dominant(const struct group *alike);

/* "python3 (pid 367)" or "/var/log", of any @row that has a holder. NULL if it has no name. */
const char *holders_name_of_row(const struct report *report, const struct row *row);

/* "python3 (pid 367)" for one process, or "30 nginx processes", with the container if it is not the
 * payer. */
const char *holders_name(const struct report *report, const struct group *group,
			 unsigned int processes);

/* "60,000 eventfds, in python3 (pid 367)", for a group of like holders. */
const char *holders_sentence(const struct report *report, const struct group *alike);

/* Of a @payer whose children are groups of like holders: the largest that has a name, or NULL. */
const struct group *holders_top(const struct group *payer);

/* The pid of that dominant child. Null if there is none, or if @alike is NULL. */
struct cell holders_pid(const struct group *alike);

/* Adds the table "holders", with a row for each of some @groups of like holders, by container. */
void holders_add_table(const struct report *report, const char *title, const GPtrArray *groups);
