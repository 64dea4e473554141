/* SPDX-License-Identifier: MIT */
#include "host/rootfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "host/confinement.h"

/* The kernel gives up on a ".." if anything is mounted or renamed at that moment. */
#define OPEN_ATTEMPTS 8

static void close_keeping_errno(int fd)
{
	int reason = errno;

	close(fd);
	errno = reason;
}

int rootfs_open(const char *root, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	g_autofree char *absolute = g_build_filename("/", path, NULL);
	int fd = -1;
	int top;

	/* systemd's RestrictSUIDSGID, which the shipped units set, forbids openat2(). */
	if (g_str_equal(root, "/"))
		return open(absolute, flags | O_CLOEXEC);
	top = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (top < 0)
		return -1;
	errno = EAGAIN;
	for (int i = 0; fd < 0 && errno == EAGAIN && i < OPEN_ATTEMPTS; i++)
		fd = (int)syscall(SYS_openat2, top, absolute, &how, sizeof(how));
	close_keeping_errno(top);
	return fd;
}

static char *path_of(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

GDir *rootfs_list(const char *root, const char *path)
{
	int fd = rootfs_open(root, path, O_RDONLY | O_DIRECTORY);
	g_autofree char *alias = path_of(fd);
	GDir *entries;

	if (fd < 0)
		return NULL;
	entries = g_dir_open(alias, 0, NULL);
	close_keeping_errno(fd);
	return entries;
}

int rootfs_open_regular(int pinned, size_t max_bytes, size_t *size)
{
	g_autofree char *alias = path_of(pinned);
	struct stat status;

	errno = EINVAL;
	if (fstat(pinned, &status) < 0 || !S_ISREG(status.st_mode) ||
	    (size_t)status.st_size > max_bytes)
		return -1;
	*size = status.st_size;
	/* Without O_NONBLOCK, the owner's lease would hold the call up. */
	return open(alias, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

GString *rootfs_read(const char *root, const char *path, int flags, size_t max_bytes)
{
	int pinned = rootfs_open(root, path, O_PATH | flags);
	size_t size = 0, filled = 0;
	GString *text;
	int fd;

	if (pinned < 0)
		return NULL;
	fd = rootfs_open_regular(pinned, max_bytes, &size);
	close_keeping_errno(pinned);
	if (fd < 0)
		return NULL;
	text = g_string_sized_new(size);
	while (filled < size) {
		ssize_t count = TEMP_FAILURE_RETRY(read(fd, text->str + filled, size - filled));

		if (count <= 0)
			break;
		filled += count;
	}
	close(fd);
	return g_string_set_size(text, filled);
}

/* The engines keep their state under these two. */
static bool has_state(const char *root)
{
	int fd = rootfs_open(root, "var", O_PATH | O_DIRECTORY);

	if (fd < 0)
		fd = rootfs_open(root, "run", O_PATH | O_DIRECTORY);
	return fd >= 0 && close(fd) == 0;
}

static bool is_mount_point(const char *path)
{
	struct statx status;

	return statx(AT_FDCWD, path, 0, 0, &status) == 0 &&
	       (status.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

const char *rootfs_find(const char *given, GError **error)
{
	static const char remedy[] =
		"Give the directory at which the host's / is mounted, such as " USUAL_ROOTFS ".";
	int fd;

	if (!given)
		return has_state(USUAL_ROOTFS) && (is_mount_point(USUAL_ROOTFS) ||
						   confinement_is_container()) ?
			       USUAL_ROOTFS :
			       "/";
	fd = rootfs_open(given, ".", O_PATH | O_DIRECTORY);
	if (fd < 0) {
		fail_errno(error, remedy, "--rootfs: cannot open '%s'", given);
		return NULL;
	}
	close(fd);
	if (has_state(given))
		return given;
	fail(error, "--rootfs: '%s' has neither var nor run, so it is no host's root\n%s", given,
	     remedy);
	return NULL;
}
