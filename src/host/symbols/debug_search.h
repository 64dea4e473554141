/* SPDX-License-Identifier: MIT */
/* Looks for debug information in the places where distributions and builds put it. */
#pragma once

#include "host/symbols/debug_file.h"

/*
 * The file with the build id of the note @binary and with source lines, or NULL. It looks under the
 * directories @roots first. @release is the kernel's.
 */
DebugFile *debug_search(const struct note *binary, const char *release, const GPtrArray *roots);
