/* SPDX-License-Identifier: MIT */
/* Which page frames of this machine are memory that is online. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct frame_range {
	uint64_t first;
	uint64_t end; /* one past the last */
};

/* Returns struct frame_range, in order and without overlap. It takes CAP_SYS_ADMIN. */
GArray *ram_read(GError **error);
