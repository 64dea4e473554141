/* SPDX-License-Identifier: MIT */
/*
 * Keeps two kmem processes from writing one file. The locks are POSIX record locks: they follow a
 * file through renames and links, they end with the process however that ends, and they do not
 * collide with flock(1). A process loses its lock by closing any descriptor of the file.
 *
 * In each function, @name is for messages.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Fails if another process has locked the file. */
bool filelock_check(int fd, const char *name, GError **error);

/* The same for a regular file at @path, if there is one and this user may read it. */
bool filelock_check_path(const char *path, const char *name, GError **error);

/* Locks a file that is open for writing, and fails if another process has. */
bool filelock_take(int fd, const char *name, GError **error);

/* Returns a new, locked file at @path, or -1. It first removes one that a dead process left. */
int filelock_create(const char *path, mode_t mode, const char *name, GError **error);
