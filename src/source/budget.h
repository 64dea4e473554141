/* SPDX-License-Identifier: MIT */
/*
 * Divides the memory that kmem may use among what grows with the number of CPUs. Together those get
 * under half of it, because the rest of kmem, and often a kmem watch, must fit the same limit.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct budget {
	/* These are for each CPU, and powers of two. */
	size_t ring_bytes;
	size_t side_band_bytes;
	size_t strata_bytes;
	/* The most that may wait for the main thread, which works on as much again meanwhile. */
	size_t queue_bytes;
	/* For --user-stacks: the one ring for copies of stacks, and each parser of a binary. */
	size_t copies_bytes;
	size_t parser_bytes;
};

/* @allowance is what allowance_bytes() gives. @asked_ring is -m, or 0. */
struct budget budget_divide(uint64_t allowance, unsigned int n_cpus, bool sample,
			    uint64_t asked_ring);
