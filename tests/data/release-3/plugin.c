/* SPDX-License-Identifier: MIT */
/*
 * Release 1's plugin, built against release 2's header. That header adds one flag, whose value a
 * built plugin carries.
 */
#include "kmem/plugin.h"

_Static_assert(KMEM_PLUGIN_RANGES == 0x4, "the ABI is frozen");

#include "../release-1/plugin.c" /* NOLINT(bugprone-suspicious-include) */
