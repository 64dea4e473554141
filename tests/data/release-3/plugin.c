/* SPDX-License-Identifier: MIT */
/* Release 1's plugin, built against release 3's header. */
#include "kmem/plugin.h"

#include "../release-1/plugin.c" /* NOLINT(bugprone-suspicious-include) */
