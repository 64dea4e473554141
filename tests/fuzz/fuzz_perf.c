/* SPDX-License-Identifier: MIT */
/* Takes each input as a perf.data, through its import and on to a report. */
#include "fuzz.h"
#include "report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Report) report = NULL;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	report = report_new(data, size, "container,comm,stack,cache,gfp", &error);
	g_assert(!report != !error);
	return 0;
}
