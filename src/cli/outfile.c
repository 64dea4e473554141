/* SPDX-License-Identifier: MIT */
/*
 * A regular file is written as PATH.kmem-tmp, and renamed. Only one process can have that name, so
 * only one can be about to replace PATH. The file stays locked after the rename, until it is
 * closed, and no kmem replaces a locked file.
 */
#include "cli/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/filelock.h"

#define MAX_LINKS 16
#define TEMPORARY_SUFFIX ".kmem-tmp"
#define OLD_SUFFIX ".old"
#define ELSEWHERE "Choose another place with -o."

/* Returns the uid or gid of the user who ran sudo, or -1. */
static long sudo_id(const char *variable)
{
	const char *text = geteuid() == 0 ? g_getenv(variable) : NULL;
	guint64 id;

	return text && g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &id, NULL) ?
		       (long)id :
		       -1;
}

static bool is_in_proc(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);
	struct statfs status;

	return statfs(directory, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/*
 * Follows links that only this user or root can have made. Leaves @status zeroed if nothing is
 * there.
 */
static char *follow_links(const char *start, struct stat *status, GError **error)
{
	g_autofree char *path = g_strdup(start);

	for (int hops = 0; hops < MAX_LINKS; hops++) {
		g_autofree char *directory = g_path_get_dirname(path);
		g_autofree char *target = NULL;

		if (lstat(path, status) < 0)
			*status = (struct stat){ 0 };
		if (!S_ISLNK(status->st_mode) || is_in_proc(path))
			return g_steal_pointer(&path);
		if (status->st_uid != 0 && status->st_uid != geteuid()) {
			fail(error,
			     "%s is a symbolic link that belongs to another user, so kmem does not write through it\n"
			     "Remove it, or give -o the real path.",
			     path);
			return NULL;
		}
		target = g_file_read_link(path, NULL);
		if (!target)
			break;
		g_free(path);
		path = g_path_is_absolute(target) ? g_steal_pointer(&target) :
						    g_build_filename(directory, target, NULL);
	}
	fail(error, "cannot follow the symbolic link %s\n" ELSEWHERE, start);
	return NULL;
}

/*
 * Opens a device, a FIFO, or a descriptor's link in /proc, as long as it is what @seen describes.
 */
static int open_special(const char *path, const struct stat *seen)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY |
				    (S_ISLNK(seen->st_mode) ? O_APPEND : O_NOFOLLOW));
	struct stat opened;

	if (fd < 0 || S_ISLNK(seen->st_mode) ||
	    (fstat(fd, &opened) == 0 && opened.st_ino == seen->st_ino))
		return fd;
	close(fd);
	errno = ESTALE;
	return -1;
}

static bool open_in_place(Outfile *outfile, const struct stat *seen, GError **error)
{
	int fd = open_special(outfile->path, seen);

	if (fd < 0)
		return fail_errno(error, ELSEWHERE, "cannot create %s", outfile->name);
	outfile->stream = fdopen(fd, "w");
	return filelock_check(fd, outfile->name, error);
}

/* Closes the previous stream only once it has the new one, so that the path is never unguarded. */
static bool open_temporary(Outfile *outfile, GError **error)
{
	g_autofree char *temporary = g_strconcat(outfile->path, TEMPORARY_SUFFIX, NULL);
	int fd = filelock_create(temporary, outfile->mode, outfile->name, error);

	if (fd < 0)
		return false;
	/* Some file systems have no owners, so a failure to change the owner is ignored. */
	if (sudo_id("SUDO_UID") >= 0 && fchown(fd, sudo_id("SUDO_UID"), sudo_id("SUDO_GID")) < 0)
		errno = 0;
	if (outfile->stream)
		fclose(outfile->stream);
	outfile->stream = fdopen(fd, "w");
	outfile->temporary = g_steal_pointer(&temporary);
	return true;
}

/*
 * Only the second check is free of races. The first keeps this process from holding the temporary
 * name when the path's writer needs it for outfile_renew().
 */
static bool open_replacement(Outfile *outfile, GError **error)
{
	outfile->replaces = true;
	return filelock_check_path(outfile->path, outfile->name, error) &&
	       open_temporary(outfile, error) &&
	       filelock_check_path(outfile->path, outfile->name, error);
}

Outfile *outfile_open(const char *path, mode_t mode, GError **error)
{
	g_autoptr(Outfile) outfile = g_new0(Outfile, 1);
	struct stat status;
	bool opened;

	if (!path || g_str_equal(path, "-")) {
		outfile->stream = stdout;
		outfile->name = g_strdup("standard output");
		return g_steal_pointer(&outfile);
	}
	outfile->name = g_strdup(path);
	outfile->mode = mode;
	outfile->path = follow_links(path, &status, error);
	if (!outfile->path)
		return NULL;
	opened = !status.st_mode || S_ISREG(status.st_mode) ?
			 open_replacement(outfile, error) :
			 open_in_place(outfile, &status, error);
	return opened ? g_steal_pointer(&outfile) : NULL;
}

bool outfile_renew(Outfile *outfile, GError **error)
{
	return !outfile->replaces || outfile->temporary || open_temporary(outfile, error);
}

/* Returns PATH.old, or NULL if there is no file to keep under that name. */
static char *old_path(const Outfile *outfile)
{
	return access(outfile->path, F_OK) == 0 ? g_strconcat(outfile->path, OLD_SUFFIX, NULL) :
						  NULL;
}

/* Two captures in one stream would ruin each other, but a device such as /dev/null is for all. */
static bool lock_stream(const Outfile *outfile, GError **error)
{
	int fd = fileno(outfile->stream);
	struct stat status;

	return fstat(fd, &status) < 0 || S_ISCHR(status.st_mode) ||
	       filelock_take(fd, outfile->name, error);
}

Outfile *outfile_open_capture(const char *path, GError **error)
{
	g_autoptr(Outfile) outfile = outfile_open(path, 0600, error);
	g_autofree char *old = NULL;

	if (!outfile)
		return NULL;
	if (isatty(fileno(outfile->stream))) {
		fail_usage(error,
			   "a capture is not for a terminal\nPipe it on, or name a file with -o.");
		return NULL;
	}
	if (!outfile->replaces)
		return lock_stream(outfile, error) ? g_steal_pointer(&outfile) : NULL;
	/* Publishing checks this too, but by then the command has started. */
	old = old_path(outfile);
	return !old || filelock_check_path(old, old, error) ? g_steal_pointer(&outfile) : NULL;
}

/* This replaces PATH.old, and so holds the temporary name of that path meanwhile. */
static bool move_to_old(const Outfile *outfile, GError **error)
{
	g_autofree char *old = old_path(outfile);
	g_autoptr(Outfile) guard = NULL;

	if (!old)
		return true;
	guard = g_new(Outfile, 1);
	*guard = (Outfile){ .name = g_strdup(old), .path = g_strdup(old), .mode = outfile->mode };
	return open_replacement(guard, error) &&
	       (rename(outfile->path, old) == 0 || errno == ENOENT ||
		fail_errno(error, ELSEWHERE, "cannot move %s to %s", outfile->path, old));
}

bool outfile_publish(Outfile *outfile, bool keep_old, GError **error)
{
	if (fflush(outfile->stream) != 0 || ferror(outfile->stream))
		return fail_errno(error, outfile->path ? ELSEWHERE : NULL, "cannot write %s",
				  outfile->name);
	if (!outfile->temporary)
		return true;
	if (keep_old && !move_to_old(outfile, error))
		return false;
	if (rename(outfile->temporary, outfile->path) < 0)
		return fail_errno(error, ELSEWHERE, "cannot create %s", outfile->path);
	g_clear_pointer(&outfile->temporary, g_free);
	return true;
}

void outfile_free(Outfile *outfile)
{
	if (!outfile)
		return;
	/* Closing drops the lock, and after that the name may be another process's. */
	if (outfile->temporary)
		unlink(outfile->temporary);
	if (outfile->stream && outfile->stream != stdout)
		fclose(outfile->stream);
	g_free(outfile->temporary);
	g_free(outfile->path);
	g_free(outfile->name);
	g_free(outfile);
}
