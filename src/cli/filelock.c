/* SPDX-License-Identifier: MIT */
#include "cli/filelock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define OPEN_EXISTING (O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK)

/* The lock is on a byte beyond all data, because on SMB a lock also keeps readers out. */
static struct flock lock_of_type(short type)
{
	return (struct flock){
		.l_type = type, .l_whence = SEEK_SET, .l_start = INT64_MAX - 1, .l_len = 1
	};
}

/* @pid is not positive if the holder is unknown, or in another pid namespace. */
static bool refuse(const char *name, pid_t pid, GError **error)
{
	g_autofree char *holder = pid > 0 ? g_strdup_printf(" (pid %d)", pid) : g_strdup("");

	return fail(
		error,
		"another kmem%s is writing %s\nWait for it to end, or choose another name with -o.",
		holder, name);
}

bool filelock_check(int fd, const char *name, GError **error)
{
	struct flock lock = lock_of_type(F_RDLCK);

	return fcntl(fd, F_GETLK, &lock) < 0 || lock.l_type == F_UNLCK ||
	       refuse(name, lock.l_pid, error);
}

bool filelock_check_path(const char *path, const char *name, GError **error)
{
	struct stat status;
	bool regular = lstat(path, &status) == 0 && S_ISREG(status.st_mode);
	int fd = regular ? open(path, O_RDONLY | OPEN_EXISTING) : -1;
	bool unlocked;

	if (fd < 0)
		return true;
	unlocked = filelock_check(fd, name, error);
	close(fd);
	return unlocked;
}

bool filelock_take(int fd, const char *name, GError **error)
{
	struct flock lock = lock_of_type(F_WRLCK);

	/* Any other error means that the file system has no locks, which must not stop kmem. */
	if (fcntl(fd, F_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES))
		return true;
	return filelock_check(fd, name, error) && refuse(name, 0, error);
}

static bool is_at(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static bool fail_to_remove(const char *path, GError **error)
{
	return fail_errno(error,
			  "Remove it if no kmem is writing it, or choose another name with -o.",
			  "cannot replace the temporary file %s", path);
}

static bool remove_unless_locked(const char *path, const char *name, GError **error)
{
	int fd = open(path, O_WRONLY | OPEN_EXISTING);
	bool gone;

	if (fd < 0)
		return errno == ENOENT || fail_to_remove(path, error);
	gone = filelock_take(fd, name, error) &&
	       (!is_at(fd, path) || unlink(path) == 0 || fail_to_remove(path, error));
	close(fd);
	return gone;
}

int filelock_create(const char *path, mode_t mode, const char *name, GError **error)
{
	for (;;) {
		int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
		bool locked;

		if (fd < 0 && errno != EEXIST) {
			fail_errno(error, "Choose another place with -o.", "cannot create %s",
				   name);
			return -1;
		}
		if (fd < 0) {
			if (!remove_unless_locked(path, name, error))
				return -1;
			continue;
		}
		/*
		 * Before it is locked, another process may take it for a leftover, and remove it.
		 */
		locked = filelock_take(fd, name, error);
		if (locked && is_at(fd, path))
			return fd;
		close(fd);
		if (!locked)
			return -1;
	}
}
