/* SPDX-License-Identifier: MIT */
/*
 * Opens the file of a parser's task: either the very one that the process has mapped, or one inside
 * that process's root. Nothing but a regular file is opened, and nothing is read from it.
 */
#pragma once

#include "parser/protocol.h"

/* Each returns a descriptor, or -1. */
int find_binary(const struct parser_task *task);
int find_perf_map(const struct parser_task *task);
