/* SPDX-License-Identifier: MIT */
/*
 * The clock of the kernel's log. It starts with CLOCK_MONOTONIC, but nothing corrects its rate, so
 * the two can drift apart by seconds a day.
 */
#pragma once

#include <stdint.h>

/* What that clock shows at @time, which is by host_now() and near the present. 0 if unknown. */
uint64_t log_clock_at(uint64_t time);
