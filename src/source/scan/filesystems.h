/* SPDX-License-Identifier: MIT */
/* Names the filesystems and the directories that kernel objects belong to. */
#pragma once

#include "model/parts.h"
#include "source/kernel/target.h"

struct filesystems;

/* @target must be open whenever a name is looked for. */
struct filesystems *filesystems_new(const struct scan_target *target);
void filesystems_free(struct filesystems *filesystems);

/*
 * These return a type such as "ext4", or NULL for a stale pointer. The result lasts as long as
 * @filesystems, and equal names are one pointer.
 */
const char *filesystems_of_superblock(struct filesystems *filesystems, uint64_t superblock);
const char *filesystems_of_mapping(struct filesystems *filesystems, uint64_t mapping);

/*
 * The path of a directory from its filesystem's root, which the caller frees. NULL if @dentry is no
 * directory by now, so that no file's name is ever given.
 */
char *filesystems_directory_path(const struct filesystems *filesystems, uint64_t dentry);

/* Whether the files of this type of filesystem are nowhere else, and so cannot be dropped. */
bool filesystems_is_in_memory(const char *type);

/* Those, and the kernel's own filesystems whose dentries are all that there is of a file. */
bool filesystems_keeps_dentries(const char *type);

/* Whether the objects of a cache with this @name and @size, less its padding, are dentries. */
static inline bool filesystems_are_dentries(const struct layout *layout, const char *name,
					    uint32_t size)
{
	return g_str_equal(name, CACHE_DENTRY) && size >= layout->dentry.size;
}

/* Of a copy of a slab's object. A payer proves that it is live. A freed one has no hash and no
 * inode. */
static inline bool filesystems_dentry_is_live(const struct layout *layout, const uint8_t *dentry,
					      bool has_payer)
{
	return is_kernel_address(load_u64(dentry + layout->dentry.superblock)) &&
	       (has_payer || load_u64(dentry + layout->dentry.hashed) ||
		load_u64(dentry + layout->dentry.inode));
}
