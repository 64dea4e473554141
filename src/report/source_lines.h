/* SPDX-License-Identifier: MIT */
/* Gives captures their source lines, from --vmlinux or from debug information that it finds. */
#pragma once

#include "query/plan.h"
#include "report/input.h"

#define OPTION_VMLINUX(place) \
	OPTION_LIST("vmlinux", 0, place, "FILE", "debug information, or its directory, or none")
#define OPTION_OFFSETS(place) \
	OPTION_FLAG("offsets", 0, place, "show code as function+0xoffset/0xsize")

/*
 * Does nothing unless @given, which may be NULL, or @plan calls for it. Fails if a given file is
 * of none of @inputs, or if the query needs the lines of a kernel for which there are none.
 */
bool source_lines_load(const GPtrArray *inputs, const Plan *plan, char **given, GError **error);
