/* SPDX-License-Identifier: MIT */
/* Runs a scan. */
#pragma once

#include "source/scan/scan.h"

/* It is told how much is done, from 0 to 1, and returns false to end the scan. */
typedef bool scan_progress(double done, void *data);

Scan *scan_run(const struct scan_target *target, struct scan_request request,
	       scan_progress *progress, void *data, GError **error);
