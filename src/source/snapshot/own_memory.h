/* SPDX-License-Identifier: MIT */
/* The kernel memory that kmem's own rings take. A snapshot counts it for nobody. */
#pragma once

#include <stdint.h>

struct own_memory {
	int64_t map_bytes;  /* vmalloc, for which kmem's cgroup pays */
	int64_t perf_bytes; /* plain pages, for which no cgroup pays */
};
