/* SPDX-License-Identifier: MIT */
#include "cli/rootfs_option.h"

#include "host/confinement.h"
#include "host/rootfs.h"

const char *rootfs_option_apply(const char *given, GError **error)
{
	const char *rootfs = rootfs_find(given, error);

	if (rootfs)
		confinement_leave(rootfs);
	return rootfs;
}
