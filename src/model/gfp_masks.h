/* SPDX-License-Identifier: MIT */
/* The allocation flags that kmem acts on. The BPF programs include this too. */
#pragma once

#include <linux/types.h>

/* The bits differ between kernels. A mask is 0 where it is unknown. */
struct gfp_masks {
	__u32 account;
	__u32 no_warn;
	__u32 no_retry;
	__u32 retry_may_fail;
	__u32 io;
	__u32 direct_reclaim;
	__u32 movable;
};

/* Takes in the flag that the kernel calls @name, if it is one of them. */
void gfp_masks_learn(struct gfp_masks *masks, const char *name, __u64 mask);

/*
 * Whether a failed kmalloc was only kvmalloc's first attempt, after which it turns to vmalloc.
 * kvmalloc makes such an attempt for more than a page, and quietly. Unless its caller asked for
 * retries, it also gives up early: by __GFP_NORETRY, or on later kernels by not reclaiming.
 */
static inline int gfp_is_first_attempt(const volatile struct gfp_masks *masks, __u64 flags,
				       __u64 bytes, __u64 page_size)
{
	return bytes > page_size && (flags & masks->no_warn) &&
	       ((flags & (masks->no_retry | masks->retry_may_fail)) ||
		((flags & masks->io) && !(flags & masks->direct_reclaim)));
}
