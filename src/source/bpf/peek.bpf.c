// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Copies pieces of kernel memory for the scan. It is attached to nothing: kmem calls it. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "peek_shared.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

__u64 task;
__u32 count;
struct peek_read reads[PEEK_READS];
/* The verifier knows the bounds of an offset and of a size, but not that of their sum. */
__u8 buffer[2 * PEEK_BYTES];

SEC("raw_tp")
int peek(void *context)
{
	task = bpf_get_current_task();
	for (__u32 i = 0; i < PEEK_READS && i < count; i++) {
		struct peek_read *read = &reads[i];

		/* Masks, because a compiler may reorder comparisons until the verifier is lost. */
		read->result = bpf_probe_read_kernel(buffer + (read->offset & (PEEK_BYTES - 1)),
						     read->size & (PEEK_BYTES - 1),
						     (const void *)read->address);
	}
	return 0;
}
