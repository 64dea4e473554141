/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What peek.bpf.c and peek.c agree on. */
#pragma once

#include <linux/types.h>

/* The most that one call does. That keeps it well under a millisecond. */
#define PEEK_READS 128
#define PEEK_BYTES (128U << 10)

struct peek_read {
	__u64 address;
	__u32 offset; /* in the buffer */
	__u32 size;
	__s64 result; /* 0, or an errno below 0 */
};
