/* SPDX-License-Identifier: MIT */
/* --rootfs, which every subcommand that reads this machine takes. */
#pragma once

#include "cli/options.h"

#define OPTION_ROOTFS(place)                   \
	OPTION_TEXT("rootfs", 0, place, "DIR", \
		    "where the host's / is mounted (default: /host or /)")

/*
 * Finds the host's root, and joins what it may of the host's namespaces. @given may be NULL, and
 * must outlive the result. It comes before any thread starts.
 */
const char *rootfs_option_apply(const char *given, GError **error);
