/* SPDX-License-Identifier: MIT */
/* Turns readings into the notes of one snapshot. */
#pragma once

#include "source/snapshot/own_memory.h"
#include "source/snapshot/readings.h"

struct snapshot_setting {
	const char *rootfs;
	uint64_t number;
	/* The scan came by well before the files were read, and only tells the slab's caches. */
	bool scan_is_early;
	bool few_holders; /* as in struct accounts */
	struct own_memory own;
};

/* Lacking the scan is a warning among them. They do not define the cgroups that they name. */
void snapshot_note(const Readings *readings, struct snapshot_setting setting, struct sink *sink);
