/* SPDX-License-Identifier: MIT */
/* The machine that a scan reads, and the two base addresses that take no symbol to find. */
#pragma once

#include "host/memory/ram.h"
#include "source/kernel/kernel_memory.h"
#include "source/kernel/layout.h"

struct scan_target {
	struct kernel_memory *memory;
	struct layout layout;
	uint64_t page_size;
	GArray *ram;	     /* of struct frame_range */
	uint64_t page_array; /* the address of frame 0's struct page */
	uint64_t direct_map; /* the address of frame 0 itself; 0 if it was not found */
};

/* Prepares to read this machine. Whether or not that fails, scan_target_clear() must follow. */
bool scan_target_open(struct scan_target *target, GError **error);
void scan_target_clear(struct scan_target *target);

/* The number after that of the last frame. */
static inline uint64_t scan_target_frames(const struct scan_target *target)
{
	return g_array_index(target->ram, struct frame_range, target->ram->len - 1).end;
}
