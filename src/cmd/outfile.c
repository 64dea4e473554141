/* SPDX-License-Identifier: MIT */
#include "cmd/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "model/error.h"

#define MAX_LINKS 16
#define ELSEWHERE "Choose another place with -o."

/* The user who ran sudo, or -1. */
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

/* Follows links that only this user or root can have made. Leaves @status zeroed if nothing is
 * there. */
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

/* A device, a FIFO, or one of this process's own descriptors. */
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

static int open_temporary(Outfile *outfile, mode_t mode)
{
	char *name = g_strconcat(outfile->path, ".XXXXXX", NULL);
	int fd = g_mkstemp_full(name, O_WRONLY | O_CLOEXEC, (int)mode);

	if (fd < 0) {
		g_free(name);
		return -1;
	}
	outfile->temporary = name;
	outfile->replaces = true;
	/* Some file systems have no owners, and the file is worth having all the same. */
	if (sudo_id("SUDO_UID") >= 0 && fchown(fd, sudo_id("SUDO_UID"), sudo_id("SUDO_GID")) < 0)
		errno = 0;
	return fd;
}

Outfile *outfile_open(const char *path, mode_t mode, GError **error)
{
	g_autoptr(Outfile) outfile = g_new0(Outfile, 1);
	struct stat status;
	int fd;

	if (!path || g_str_equal(path, "-")) {
		outfile->stream = stdout;
		outfile->name = g_strdup("standard output");
		return g_steal_pointer(&outfile);
	}
	outfile->name = g_strdup(path);
	outfile->path = follow_links(path, &status, error);
	if (!outfile->path)
		return NULL;
	fd = !status.st_mode || S_ISREG(status.st_mode) ? open_temporary(outfile, mode) :
							  open_special(outfile->path, &status);
	if (fd < 0) {
		fail_errno(error, ELSEWHERE, "cannot create %s", path);
		return NULL;
	}
	outfile->stream = fdopen(fd, "w");
	return g_steal_pointer(&outfile);
}

Outfile *outfile_open_capture(const char *path, GError **error)
{
	g_autoptr(Outfile) outfile = outfile_open(path, 0600, error);

	if (!outfile || !isatty(fileno(outfile->stream)))
		return g_steal_pointer(&outfile);
	fail_usage(error, "a capture is not for a terminal\nPipe it on, or name a file with -o.");
	return NULL;
}

bool outfile_publish(Outfile *outfile, bool keep_old, GError **error)
{
	g_autofree char *old = NULL;

	if (!outfile_flush(outfile, error))
		return false;
	if (!outfile->temporary)
		return true;
	old = g_strconcat(outfile->path, ".old", NULL);
	if (keep_old && rename(outfile->path, old) < 0 && errno != ENOENT)
		return fail_errno(error, ELSEWHERE, "cannot move %s to %s", outfile->path, old);
	if (rename(outfile->temporary, outfile->path) < 0)
		return fail_errno(error, ELSEWHERE, "cannot create %s", outfile->path);
	g_clear_pointer(&outfile->temporary, g_free);
	return true;
}

bool outfile_flush(Outfile *outfile, GError **error)
{
	if (fflush(outfile->stream) == 0 && !ferror(outfile->stream))
		return true;
	return fail_errno(error, outfile->path ? ELSEWHERE : NULL, "cannot write %s",
			  outfile->name);
}

void outfile_free(Outfile *outfile)
{
	if (!outfile)
		return;
	if (outfile->stream && outfile->stream != stdout)
		fclose(outfile->stream);
	if (outfile->temporary)
		unlink(outfile->temporary);
	g_free(outfile->temporary);
	g_free(outfile->path);
	g_free(outfile->name);
	g_free(outfile);
}
