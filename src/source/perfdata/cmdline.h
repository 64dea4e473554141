/* SPDX-License-Identifier: MIT */
/*
 * Reads the command line in a perf.data, which is the only trace that some of perf's options leave.
 * None of its words are kept, because they may hold secrets.
 */
#pragma once

#include "base/cursor.h"
#include "model/sink.h"

struct perf_cmdline {
	uint64_t options; /* a bit for each entry of the table in cmdline.c that was given */
	bool has_command; /* perf was to record for as long as a command ran */
};

/* @data is the feature section. False if it is malformed. */
bool cmdline_parse(struct cursor data, struct perf_cmdline *cmdline);

/* Marks the recording as incomplete for each option that leaves events out. */
void cmdline_warn(const struct perf_cmdline *cmdline, struct sink *sink);
