/* SPDX-License-Identifier: MIT */
/* Where filesystems are mounted. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct mounts;

/* From the lines of a process's mountinfo. */
struct mounts *mounts_new(char **lines);
void mounts_free(struct mounts *mounts);

/*
 * The full path of what lies at @path within the filesystem on @device, the kernel's own dev_t. It
 * is @path itself where no mount shows it. The caller frees the result.
 */
char *mounts_full_path(const struct mounts *mounts, uint32_t device, const char *path);
