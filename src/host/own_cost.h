/* SPDX-License-Identifier: MIT */
/* What this process costs. */
#pragma once

#include <stdint.h>

/* Of all its threads. */
uint64_t own_cpu_time(void);
uint64_t own_resident_bytes(void);
