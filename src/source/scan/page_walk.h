/* SPDX-License-Identifier: MIT */
/* Runs a scan. */
#pragma once

#include "source/scan/scan.h"

Scan *scan_run(const struct scan_target *target, struct scan_request request, GError **error);
