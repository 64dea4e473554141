/* SPDX-License-Identifier: MIT */
#include "cli/capture_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"

#define HIDDEN_NAME ".next"
#define SUFFIX ".kmem"
#define KILL_SUFFIX "-oom" SUFFIX
#define NAME_PATTERN "^\\d{8}T\\d{6}\\.\\d{6}Z(-oom)?\\.kmem$"
#define REMEDY "Give --dir a directory that kmem can write to."
/* Of the room that the captures could have on their disk, one part in this many stays free. */
#define FREE_SHARE 10

struct capture_dir {
	char *path;
	int fd;
	uint64_t keep;
	GRegex *pattern;
	char *stamp; /* of the last published capture */
};

struct stored {
	char *name;
	uint64_t bytes;
};

/* Returns the descriptor that holds the lock, or -1. */
static int make_and_lock(const char *path, GError **error)
{
	int fd = g_mkdir_with_parents(path, 0700) < 0 ?
			 -1 :
			 open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || faccessat(fd, ".", W_OK, AT_EACCESS) < 0)
		fail_errno(error, REMEDY, "cannot keep captures in %s", path);
	else if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		fail(error,
		     "another kmem watch writes to %s\nEnd it, or give --dir another directory.",
		     path);
	else
		return fd;
	if (fd >= 0)
		close(fd);
	return -1;
}

CaptureDir *capture_dir_open(const char *path, uint64_t keep, GError **error)
{
	g_autoptr(CaptureDir) dir = g_new0(CaptureDir, 1);

	dir->path = g_strdup(path);
	dir->keep = keep;
	dir->pattern = g_regex_new(NAME_PATTERN, G_REGEX_RAW, 0, NULL);
	dir->fd = make_and_lock(path, error);
	return dir->fd < 0 ? NULL : g_steal_pointer(&dir);
}

void capture_dir_free(CaptureDir *dir)
{
	if (!dir)
		return;
	if (dir->fd >= 0)
		close(dir->fd);
	g_regex_unref(dir->pattern);
	g_free(dir->stamp);
	g_free(dir->path);
	g_free(dir);
}

const char *capture_dir_path(const CaptureDir *dir)
{
	return dir->path;
}

static void stored_clear(void *stored)
{
	g_free(((struct stored *)stored)->name);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct stored *)left)->name, ((const struct stored *)right)->name);
}

/* The oldest comes first. */
static GArray *list_captures(const CaptureDir *dir, uint64_t *total)
{
	GArray *captures = g_array_new(FALSE, FALSE, sizeof(struct stored));
	g_autoptr(GDir) entries = g_dir_open(dir->path, 0, NULL);
	struct stat status;

	g_array_set_clear_func(captures, stored_clear);
	*total = 0;
	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		if (g_regex_match(dir->pattern, name, 0, NULL) &&
		    fstatat(dir->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
			const struct stored capture = { g_strdup(name), status.st_size };

			g_array_append_val(captures, capture);
			*total += capture.bytes;
		}
	}
	g_array_sort(captures, compare_names);
	return captures;
}

static uint64_t room_beside(const CaptureDir *dir, uint64_t total)
{
	struct statvfs disk;
	uint64_t could_have;

	if (fstatvfs(dir->fd, &disk) < 0 || !disk.f_blocks)
		return dir->keep;
	could_have = total + disk.f_bavail * disk.f_frsize;
	return MIN(dir->keep, could_have - could_have / FREE_SHARE);
}

uint64_t capture_dir_room(const CaptureDir *dir)
{
	uint64_t total;

	g_array_unref(list_captures(dir, &total));
	return room_beside(dir, total);
}

static void remove_oldest(const CaptureDir *dir, const GArray *captures, bool with_kills,
			  uint64_t limit, uint64_t *total)
{
	for (unsigned int i = 0; i + 1 < captures->len && *total > limit; i++) {
		const struct stored *capture = &g_array_index(captures, struct stored, i);

		if (g_str_has_suffix(capture->name, KILL_SUFFIX) == with_kills &&
		    unlinkat(dir->fd, capture->name, 0) == 0)
			*total -= capture->bytes;
	}
}

void capture_dir_trim(const CaptureDir *dir, uint64_t spare)
{
	uint64_t total;
	g_autoptr(GArray) captures = list_captures(dir, &total);
	uint64_t room = room_beside(dir, total);

	remove_oldest(dir, captures, false, room - MIN(room, spare), &total);
	remove_oldest(dir, captures, true, dir->keep - MIN(dir->keep, spare), &total);
}

void capture_dir_discard(const CaptureDir *dir)
{
	unlinkat(dir->fd, HIDDEN_NAME, 0);
}

/* Someone may have removed the directory, or moved it away. */
static bool follow_path(CaptureDir *dir, GError **error)
{
	struct stat named, held;
	int fd;

	if (stat(dir->path, &named) == 0 && fstat(dir->fd, &held) == 0 &&
	    named.st_dev == held.st_dev && named.st_ino == held.st_ino)
		return true;
	fd = make_and_lock(dir->path, error);
	if (fd < 0)
		return false;
	close(dir->fd);
	dir->fd = fd;
	return true;
}

int capture_dir_create(CaptureDir *dir, GError **error)
{
	int fd;

	if (!follow_path(dir, error))
		return -1;
	capture_dir_discard(dir);
	fd = openat(dir->fd, HIDDEN_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		fail_errno(error, REMEDY, "cannot make a capture in %s", dir->path);
	return fd;
}

bool capture_dir_publish(CaptureDir *dir, GError **error)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *name = NULL;

	g_free(dir->stamp);
	dir->stamp = g_date_time_format(now, "%Y%m%dT%H%M%S.%fZ");
	name = g_strconcat(dir->stamp, SUFFIX, NULL);
	return renameat(dir->fd, HIDDEN_NAME, dir->fd, name) == 0 ||
	       fail_errno(error, REMEDY, "cannot name a capture in %s", dir->path);
}

void capture_dir_mark_kill(CaptureDir *dir)
{
	g_autofree char *name = g_strconcat(dir->stamp, SUFFIX, NULL);
	g_autofree char *marked = g_strconcat(dir->stamp, KILL_SUFFIX, NULL);

	renameat(dir->fd, name, dir->fd, marked);
}
