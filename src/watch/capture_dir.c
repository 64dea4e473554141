/* SPDX-License-Identifier: MIT */
#include "watch/capture_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/filelock.h"

#define HIDDEN_NAME ".next"
#define SUFFIX ".kmem"
#define KILL_SUFFIX "-oom" SUFFIX
#define NAME_PATTERN "^\\d{8}T\\d{6}\\.\\d{6}Z(?:-(\\d{1,18}))?(?:-oom)?\\.kmem$"
#define REMEDY "Give --dir a directory that kmem can write to."
/* Of the room that the captures could have on their disk, one part in this many stays free. */
#define FREE_SHARE 10
#define BLOCK_BYTES 512

struct capture_dir {
	char *path;
	int fd;
	uint64_t keep;
	GRegex *pattern;
	char *stem; /* of the last published capture's name */
};

struct stored {
	char *name;	 /* NULL once it is removed */
	uint64_t number; /* 0 if its name has none */
	uint64_t bytes;
	bool has_kill;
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
	g_free(dir->stem);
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

/* The clock can be stepped, so the numbers say which capture is older. */
static int compare_ages(const void *left, const void *right)
{
	const struct stored *a = left;
	const struct stored *b = right;

	if (a->number != b->number)
		return a->number < b->number ? -1 : 1;
	return strcmp(a->name, b->name);
}

static void add_if_capture(const CaptureDir *dir, const char *name, GArray *captures)
{
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *number = NULL;
	struct stat status;

	if (!g_regex_match(dir->pattern, name, 0, &match) ||
	    fstatat(dir->fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	number = g_match_info_fetch(match, 1);
	g_array_append_vals(captures,
			    &(struct stored){ g_strdup(name),
					      number ? g_ascii_strtoull(number, NULL, 10) : 0,
					      MAX(status.st_size, status.st_blocks * BLOCK_BYTES),
					      g_str_has_suffix(name, KILL_SUFFIX) },
			    1);
}

/* The oldest comes first. */
static GArray *list_captures(const CaptureDir *dir)
{
	GArray *captures = g_array_new(FALSE, FALSE, sizeof(struct stored));
	g_autoptr(GDir) entries = g_dir_open(dir->path, 0, NULL);

	g_array_set_clear_func(captures, stored_clear);
	for (const char *name; entries && (name = g_dir_read_name(entries));)
		add_if_capture(dir, name, captures);
	g_array_sort(captures, compare_ages);
	return captures;
}

static uint64_t bytes_of(const GArray *captures, bool with_kills)
{
	uint64_t total = 0;

	for (unsigned int i = 0; i < captures->len; i++) {
		const struct stored *capture = &g_array_index(captures, struct stored, i);

		total += capture->name && capture->has_kill == with_kills ? capture->bytes : 0;
	}
	return total;
}

static uint64_t room_beside(const CaptureDir *dir, const GArray *captures)
{
	struct statvfs disk;
	uint64_t could_have;

	if (fstatvfs(dir->fd, &disk) < 0 || !disk.f_blocks)
		return dir->keep;
	could_have = bytes_of(captures, false) + bytes_of(captures, true) +
		     disk.f_bavail * disk.f_frsize;
	return MIN(dir->keep, could_have - could_have / FREE_SHARE);
}

uint64_t capture_dir_room(const CaptureDir *dir)
{
	g_autoptr(GArray) captures = list_captures(dir);

	return room_beside(dir, captures);
}

/* Cuts the captures @with_kills, or the others, down to @limit. Returns what they then take. */
static uint64_t remove_oldest(const CaptureDir *dir, const GArray *captures, bool with_kills,
			      uint64_t limit)
{
	uint64_t total = bytes_of(captures, with_kills);

	for (unsigned int i = 0; i + 1 < captures->len && total > limit; i++) {
		struct stored *capture = &g_array_index(captures, struct stored, i);
		bool has_last_kill = with_kills && total == capture->bytes;

		if (capture->name && capture->has_kill == with_kills && !has_last_kill &&
		    unlinkat(dir->fd, capture->name, 0) == 0) {
			total -= capture->bytes;
			g_clear_pointer(&capture->name, g_free);
		}
	}
	return total;
}

void capture_dir_trim(const CaptureDir *dir, uint64_t spare)
{
	g_autoptr(GArray) captures = list_captures(dir);
	uint64_t room = room_beside(dir, captures);
	uint64_t limit = room - MIN(room, spare);
	uint64_t kills = remove_oldest(dir, captures, true, room / 2);
	uint64_t others = remove_oldest(dir, captures, false, limit - MIN(limit, kills));

	remove_oldest(dir, captures, true, limit - MIN(limit, others));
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
	else /* By the lock, a report knows that the capture is still being written. */
		filelock_take(fd, HIDDEN_NAME, NULL);
	return fd;
}

bool capture_dir_publish(CaptureDir *dir, GError **error)
{
	g_autoptr(GDateTime) now = g_date_time_new_now_utc();
	g_autofree char *stamp = g_date_time_format(now, "%Y%m%dT%H%M%S.%fZ");
	g_autoptr(GArray) captures = list_captures(dir);
	uint64_t last = captures->len ?
				g_array_index(captures, struct stored, captures->len - 1).number :
				0;
	g_autofree char *name = NULL;

	g_free(dir->stem);
	dir->stem = g_strdup_printf("%s-%" G_GUINT64_FORMAT, stamp, last + 1);
	name = g_strconcat(dir->stem, SUFFIX, NULL);
	return renameat(dir->fd, HIDDEN_NAME, dir->fd, name) == 0 ||
	       fail_errno(error, REMEDY, "cannot name a capture in %s", dir->path);
}

void capture_dir_mark_kill(CaptureDir *dir)
{
	g_autofree char *name = g_strconcat(dir->stem, SUFFIX, NULL);
	g_autofree char *marked = g_strconcat(dir->stem, KILL_SUFFIX, NULL);

	renameat(dir->fd, name, dir->fd, marked);
}
