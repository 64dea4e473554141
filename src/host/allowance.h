/* SPDX-License-Identifier: MIT */
/* How much memory, and how many CPUs, this process may use. */
#pragma once

#include <stdint.h>

/* The least of the machine's memory, its cgroups' limits, and ulimit -v and -d. */
uint64_t allowance_bytes(void);

/* The CPUs that it may run on, or fewer if a cgroup's cpu.max gives it the time of fewer. */
unsigned int allowance_cpus(void);
