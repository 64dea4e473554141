/* SPDX-License-Identifier: MIT */
/*
 * Where the running kernel keeps what the scan reads. source/kernel/kernel_layout.c fills this in,
 * and is the only file that knows how kernels differ. The numbers are offsets, in bytes.
 */
#pragma once

#include "base/cursor.h"
#include "source/kernel/members.h"

/* A page has a mark if the 32 bits at the offset in its struct page match. */
struct page_mark {
	uint32_t offset, mask, value;
};

#define NO_MARK ((struct page_mark){ .value = 1 })

/* A few bits of a structure. One that the kernel lacks has no width, and reads as 0. */
struct bit_field {
	uint32_t first_bit, width;
};

struct layout {
	struct {
		uint32_t size, link, mapping, order, type, refcount, memcg_data;
		struct page_mark reserved, head, lru, swap_backed;
		struct page_mark slab, buddy, table, offline, zsmalloc, unaccepted, large_kmalloc;
		struct page_mark hugetlb; /* may lie in the second struct page of the huge page */
		struct page_mark charged; /* a kernel page that a cgroup pays for */
		bool charged_to_memcg; /* such a page points to a memcg, and not to an obj_cgroup */
		bool pins_memcg;       /* a user page points to a memcg, and not to an obj_cgroup */
	} page;
	/* A struct slab is a struct page, seen another way. */
	struct {
		uint32_t cache, freelist, payers;
		struct bit_field inuse, objects;
		struct bit_field stride, stride_is_object, has_payers;
		uint32_t slot_size, slot_payer; /* in the vector of payers */
	} slab;
	struct {
		uint32_t flags, size, left_pad, name;
		uint32_t reclaimable_flag;
	} cache;
	struct {
		uint32_t memcg, list, refcnt;
	} objcg;
	/* A struct mem_cgroup begins with its cgroup_subsys_state. */
	struct {
		uint32_t cgroup, parent, flags;
		uint32_t cgroup_node, node_id, node_cgroup;
	} css;
	struct {
		uint32_t size, hashed, parent, name, inode, superblock;
	} dentry;
	struct {
		uint32_t mapping_inode, inode_mode, inode_superblock;
		uint32_t device, root, type, type_name;
	} fs;
	/* The way from a task to the first page in one of its pipes. */
	struct {
		uint32_t task_files, files_table, table_files, file_pipe, buffers, buffer_page;
	} pipe;
	struct member members[N_MEMBERS];
	uint32_t memory_subsystem; /* the memory controller's place in a css_set */
};

static inline bool page_has(const uint8_t *page, struct page_mark mark)
{
	return (load_u32(page + mark.offset) & mark.mask) == mark.value;
}

static inline uint32_t bit_field_read(const uint8_t *object, struct bit_field field)
{
	uint32_t word = load_u32(object + field.first_bit / 32 * 4);

	return word >> field.first_bit % 32 & (uint32_t)((UINT64_C(1) << field.width) - 1);
}
