/* SPDX-License-Identifier: MIT */
#include "host/own_cost.h"

#include "base/units.h"
#include "host/files.h"

uint64_t own_cpu_time(void)
{
	struct timespec used = { 0 };

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * SECOND + used.tv_nsec;
}

uint64_t own_resident_bytes(void)
{
	g_autofree char *status = host_read("/proc/self/status");
	int64_t kibibytes = host_figure(status, "VmRSS");

	return MAX(kibibytes, 0) << 10;
}
