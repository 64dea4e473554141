/* SPDX-License-Identifier: MIT */
/* Where filesystems are mounted. A device is the kernel's own dev_t. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* From the lines of a process's mountinfo. The table has the mounts of each device. */
GHashTable *mounts_new(char **lines);

/*
 * The full path of what lies at @path within the filesystem on @device, which the caller frees.
 * NULL if no mount shows it. Unless it is NULL, @point gets that mount's place, which @mounts owns.
 */
char *mounts_full_path(GHashTable *mounts, uint32_t device, const char *path, const char **point);

/* The directories that the overlay on @device is made of, which the caller frees. NULL if it is
 * none. */
char **mounts_layers(GHashTable *mounts, uint32_t device);
