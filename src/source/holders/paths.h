/* SPDX-License-Identifier: MIT */
/* The paths of files, as the holder sees them. The caller frees each, and NULL is unknown. */
#pragma once

#include "source/holders/walk.h"

/* Of @dentry in the struct @mount. */
char *paths_of(const struct walk *walk, uint64_t mount, uint64_t dentry);

/* Of an open @file. Unless details are wanted, it is "a file in" and the directory. */
char *paths_describe_file(const struct walk *walk, uint64_t file);

/* "fd 7, " for a @sighting that has a descriptor, and else "". The walk owns it. */
const char *paths_descriptor(const struct walk *walk, const struct sighting *sighting);
