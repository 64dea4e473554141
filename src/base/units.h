/* SPDX-License-Identifier: MIT */
/* Time is in nanoseconds throughout. */
#pragma once

#include <stdint.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* For sorting: -1, 0 or 1, as @a is less than @b, equal to it, or greater. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
