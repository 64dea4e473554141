/* SPDX-License-Identifier: MIT */
#include "report/capture_list.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/error.h"

static void listed_free(void *listed)
{
	g_free(((struct listed_capture *)listed)->path);
	g_free(listed);
}

/* Takes @path. */
static void add(GPtrArray *files, char *path, bool may_be_left_out)
{
	struct listed_capture *listed = g_new(struct listed_capture, 1);

	listed->path = path;
	listed->may_be_left_out = may_be_left_out;
	g_ptr_array_add(files, listed);
}

static int is_capture(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && g_str_has_suffix(entry->d_name, ".kmem");
}

static bool add_directory(GPtrArray *files, const char *path, GError **error)
{
	struct dirent **entries;
	int count = scandir(path, &entries, is_capture, versionsort);

	if (count < 0)
		return fail_errno(error, "A capture is readable by the user who recorded it only.",
				  "cannot read the directory %s", path);
	for (int i = 0; i < count; i++) {
		add(files, g_build_filename(path, entries[i]->d_name, NULL), true);
		free(entries[i]);
	}
	free(entries);
	return count ||
	       fail(error,
		    "%s is a directory with no capture in it whose name ends in .kmem\n"
		    "Name the files. If `perf record --threads` made it, make one file of it: "
		    "perf inject -i DIRECTORY -o perf.data",
		    path);
}

GPtrArray *capture_list(char **paths, GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(listed_free);

	for (; *paths; paths++) {
		struct stat status = { 0 };

		if (!g_str_equal(*paths, "-"))
			stat(*paths, &status);
		if (!S_ISDIR(status.st_mode))
			add(files, g_strdup(*paths), S_ISREG(status.st_mode) && !status.st_size);
		else if (!add_directory(files, *paths, error))
			return NULL;
	}
	return g_steal_pointer(&files);
}
