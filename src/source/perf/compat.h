/* SPDX-License-Identifier: MIT */
/* What <linux/perf_event.h> lacks on the oldest supported systems. */
#pragma once

#define FORMAT_LOST (1U << 4) /* PERF_FORMAT_LOST, from Linux 6.0 */
