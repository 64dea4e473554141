/* SPDX-License-Identifier: MIT */
#include "workload.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	DELETED_BYTES = 32 << 10,
	FILES_IN_A_PART = 7,
};

static int open_numbered(const char *directory, size_t number)
{
	char path[PATH_MAX];

	format_path(path, "%s/file-%zu", directory, number);
	return must(open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600), "make a file");
}

void step_files(struct workload *workload, char *argument)
{
	const char *directory = take_text(&argument);

	for (size_t left = take_count(&argument); left; left--)
		close(open_numbered(directory, left));
}

void step_open(struct workload *workload, char *argument)
{
	const char *path = take_text(&argument);

	for (size_t left = take_count(&argument); left; left--)
		keep_descriptor(workload, must(open(path, O_RDONLY | O_CLOEXEC), "open the file"));
}

void step_deleted(struct workload *workload, char *argument)
{
	static const char data[DELETED_BYTES];
	const char *directory = take_text(&argument);
	char path[PATH_MAX];

	for (size_t left = take_count(&argument); left; left--) {
		int file = open_numbered(directory, left);

		must(write(file, data, sizeof(data)), "fill a file");
		format_path(path, "%s/file-%zu", directory, left);
		must(unlink(path), "delete a file");
		keep_descriptor(workload, file);
	}
}

void step_fill(struct workload *workload, char *argument)
{
	static const char data[MIB];
	int file = must(creat(take_text(&argument), 0600), "make a file");

	for (size_t left = take_count(&argument); left; left--)
		must(write(file, data, sizeof(data)), "fill a file");
	close(file);
}

void step_parts(struct workload *workload, char *argument)
{
	const char *directory = take_text(&argument);
	size_t count = take_count(&argument);
	size_t kept = take_count(&argument);
	char part[PATH_MAX];

	while (count--) {
		format_path(part, "%s/part-%zu", directory, count);
		must(mkdir(part, 0700) == 0 || errno == EEXIST ? 0 : -1, "make a directory");
		for (size_t i = 0; i < FILES_IN_A_PART; i++) {
			if (i < kept)
				keep_descriptor(workload, open_numbered(part, i));
			else
				close(open_numbered(part, i));
		}
	}
}

/* Each mapping is all that keeps its file open. */
void step_mapped(struct workload *workload, char *argument)
{
	const char *directory = take_text(&argument);

	become_holder(workload);
	for (size_t left = take_count(&argument); left; left--) {
		int file = open_numbered(directory, left);

		map_shared(file, getpagesize(), 0);
		close(file);
	}
}

void step_watches(struct workload *workload, char *argument)
{
	int watcher = must(inotify_init1(IN_CLOEXEC), "start inotify");
	const char *directory = take_text(&argument);
	char path[PATH_MAX];

	for (size_t left = take_count(&argument); left; left--) {
		format_path(path, "%s/file-%zu", directory, left);
		must(inotify_add_watch(watcher, path, IN_MODIFY), "watch a file");
	}
	keep_descriptor(workload, watcher);
}

void step_fanotify(struct workload *workload, char *argument)
{
	int group =
		must(fanotify_init(FAN_CLOEXEC | FAN_UNLIMITED_MARKS, O_RDONLY), "start fanotify");
	const char *directory = take_text(&argument);
	char path[PATH_MAX];

	for (size_t left = take_count(&argument); left; left--) {
		format_path(path, "%s/file-%zu", directory, left);
		must(fanotify_mark(group, FAN_MARK_ADD, FAN_MODIFY, AT_FDCWD, path), "mark a file");
	}
	keep_descriptor(workload, group);
}
