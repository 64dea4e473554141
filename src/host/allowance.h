/* SPDX-License-Identifier: MIT */
/* How much memory this process may use. */
#pragma once

#include <stdint.h>

/* The least of the machine's memory, its cgroups' limits, and ulimit -v and -d. */
uint64_t allowance_bytes(void);
