/* SPDX-License-Identifier: MIT */
/* Names the filesystems and the directories that kernel objects belong to. */
#pragma once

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
