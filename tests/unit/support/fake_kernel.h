/* SPDX-License-Identifier: MIT */
/* A made-up kernel for the scan to read, with a layout of its own and pages of 16 KiB. */
#pragma once

#include "source/scan/page_walk.h"

#define FAKE_PAGE UINT64_C(16384)
#define FAKE_FRAMES 8192
#define FAKE_DIRECT_MAP UINT64_C(0xffff888000000000)
#define FAKE_ROOT_ID 1

typedef struct fake_kernel {
	struct kernel_memory memory;
	struct scan_target target;
	uint8_t *pages;	 /* the array of struct pages */
	uint8_t *frames; /* their contents */
	uint8_t *heap;	 /* all other structures */
	size_t heap_used;
	struct frame_range hole; /* whose struct pages cannot be read */
	uint64_t root_memcg;
	/* It is called before each gathering, to change the kernel under the scan. */
	void (*meddle)(struct fake_kernel *kernel, const struct kernel_read *reads);
} FakeKernel;

/* Every frame is reserved at first. */
FakeKernel *fake_kernel_new(void);
void fake_kernel_free(FakeKernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FakeKernel, fake_kernel_free)

void fake_put(const FakeKernel *kernel, uint64_t object, uint32_t offset, uint64_t value,
	      size_t size);

enum fake_block {
	FAKE_FREE,
	FAKE_WAITING, /* free, on a CPU's own list */
	FAKE_UNSET,   /* its struct pages are zeroes */
	FAKE_PLAIN,   /* not compound, however large */
	FAKE_COMPOUND,
	FAKE_HUGETLB,
	FAKE_TABLE,
	FAKE_ANON,
};

/* @objcg may be 0. For FAKE_ANON it is a memcg. */
void fake_block(FakeKernel *kernel, uint64_t frame, unsigned int order, enum fake_block block,
		uint64_t objcg);

/* Each of these returns the address of what it made. */
uint64_t fake_memcg(FakeKernel *kernel, uint64_t id, bool online);
uint64_t fake_objcg(FakeKernel *kernel, uint64_t memcg, bool reparented);
uint64_t fake_cache(FakeKernel *kernel, const char *name, uint32_t size, bool reclaimable);
/* In a new filesystem if @parent is 0. */
uint64_t fake_directory(FakeKernel *kernel, uint64_t parent, const char *name);

/* Makes a new obj_cgroup at the address of an earlier one. */
void fake_objcg_at(FakeKernel *kernel, uint64_t objcg, uint64_t memcg);
/* Hands @objcg to @memcg, as the removal of its own cgroup does. */
void fake_reparent(FakeKernel *kernel, uint64_t objcg, uint64_t memcg);

/* A slab of one frame, with @inuse objects, of which the first @charged are @objcg's. */
void fake_slab(FakeKernel *kernel, uint64_t frame, uint64_t cache, uint32_t inuse, uint32_t charged,
	       uint64_t objcg);
/* Makes a negative dentry of an object in the slab at @frame. */
void fake_dentry(FakeKernel *kernel, uint64_t frame, uint32_t index, uint64_t directory);
