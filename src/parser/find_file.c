/* SPDX-License-Identifier: MIT */
#include "parser/find_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/rootfs.h"

/* Returns the root directory of the process @pid if it is the task's, and else -1. */
static int pin_root_of(const struct parser_task *task, const char *pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%s/root", pid);
	int fd = open(path, O_PATH | O_DIRECTORY);
	struct statx status;

	if (fd < 0)
		return -1;
	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status) ==
		    0 &&
	    status.stx_mnt_id == task->root_mount && status.stx_ino == task->root_inode)
		return fd;
	close(fd);
	return -1;
}

/* If the process has ended, another in its container may still have the same root. */
static int pin_root(const struct parser_task *task)
{
	g_autofree char *own = g_strdup_printf("%u", task->pid);
	g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
	int fd = pin_root_of(task, own);
	const char *name;

	while (fd < 0 && processes && (name = g_dir_read_name(processes)))
		if (g_ascii_isdigit(*name))
			fd = pin_root_of(task, name);
	return fd;
}

static int pin_in_root(const struct parser_task *task, const char *path, int flags)
{
	int root = pin_root(task);
	g_autofree char *alias = g_strdup_printf("/proc/self/fd/%d", root);
	int fd;

	if (root < 0)
		return -1;
	fd = rootfs_open(alias, path, O_PATH | flags);
	close(root);
	return fd;
}

/* Takes @pinned. */
static int open_if(bool is_right, int pinned)
{
	size_t size;
	int fd = is_right ? rootfs_open_regular(pinned, SIZE_MAX, &size) : -1;

	close(pinned);
	return fd;
}

/* An overlay may put the number of a layer into the upper half of an inode's. */
static int open_if_same(const struct parser_task *task, int pinned)
{
	struct stat status;

	if (pinned < 0)
		return -1;
	return open_if(*task->build_id || (fstat(pinned, &status) == 0 &&
					   (uint32_t)status.st_ino == (uint32_t)task->inode),
		       pinned);
}

/* While the process has it mapped, it is there even if it has been deleted or replaced. */
int find_binary(const struct parser_task *task)
{
	g_autofree char *mapped = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
						  task->pid, task->start, task->end);
	int fd = open_if_same(task, open(mapped, O_PATH));

	return fd >= 0 ? fd : open_if_same(task, pin_in_root(task, task->path, 0));
}

/* Anyone can write to /tmp, so the file counts only if it is the process's own, or root's. */
int find_perf_map(const struct parser_task *task)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%u.map", task->inner_pid);
	int pinned = pin_in_root(task, path, O_NOFOLLOW);
	struct stat file;

	if (pinned < 0)
		return -1;
	return open_if(fstat(pinned, &file) == 0 && (!file.st_uid || file.st_uid == task->uid),
		       pinned);
}
