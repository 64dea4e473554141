/* SPDX-License-Identifier: MIT */
#include "host/own_cost.h"

#include "host/files.h"

uint64_t own_cpu_time(void)
{
	return host_clock(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t own_resident_bytes(void)
{
	g_autofree char *status = host_read("/proc/self/status");

	return host_count(status, "VmRSS") << 10;
}
