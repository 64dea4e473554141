/* SPDX-License-Identifier: MIT */
/* The host's root directory, which inside a container is a mount such as /host. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Where `kubectl debug node` mounts it. */
#define USUAL_ROOTFS "/host"
#define MOUNT_THE_ROOT \
	"Mount the host's root: -v /:/host:ro in Docker, or a hostPath volume of / at /host in Kubernetes."

/*
 * Returns @given if it can be a host's root. If @given is NULL, it returns USUAL_ROOTFS where that
 * is one, and else "/".
 */
const char *rootfs_find(const char *given, GError **error);

/* Like open(), but @path and every link on the way stay inside @root. */
int rootfs_open(const char *root, const char *path, int flags);

/* NULL with errno set if it cannot be listed. */
GDir *rootfs_list(const char *root, const char *path);

/*
 * Opening a device can have effects, so a file is first @pinned with O_PATH. This opens it for
 * reading if it is a regular file of at most @max_bytes, and sets @size.
 */
int rootfs_open_regular(int pinned, size_t max_bytes, size_t *size);

/*
 * The text of a regular file of at most @max_bytes, or NULL with errno set. Anything else is not
 * even opened, so another user may control the file. @flags may have O_NOFOLLOW.
 */
GString *rootfs_read(const char *root, const char *path, int flags, size_t max_bytes);
