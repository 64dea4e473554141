/* SPDX-License-Identifier: MIT */
/* The subcommands, and what they share in talking to the user. */
#pragma once

#include "model/error.h"

enum {
	EXIT_DONE,
	EXIT_FAILED,
	EXIT_USAGE,
	EXIT_INCOMPLETE,
};

#define DEFAULT_CAPTURE "kmem.data"

/* @argv starts with the subcommand's name. If it sets @error, that decides the exit status. */
typedef int subcommand(char **argv, GError **error);

subcommand cmd_record, cmd_report, cmd_top, cmd_stat, cmd_diff, cmd_import, cmd_script, cmd_info,
	cmd_list, cmd_check;

/* Prints to stderr, after "kmem: ". Further lines are indented. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A line on stderr that the next one replaces, if that is a terminal. NULL removes it. */
void say_progress(const char *line);
