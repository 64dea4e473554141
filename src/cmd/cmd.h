/* SPDX-License-Identifier: MIT */
/* The subcommands. */
#pragma once

#include "cli/say.h"

/* @argv starts with the subcommand's name. If it sets @error, that decides the exit status. */
typedef int subcommand(char **argv, GError **error);

subcommand cmd_snapshot, cmd_record, cmd_report, cmd_top, cmd_stat, cmd_watch, cmd_diff, cmd_import,
	cmd_script, cmd_info, cmd_list, cmd_check;
