/* SPDX-License-Identifier: MIT */
#include "host/untrusted_json.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * Jansson would otherwise refuse a whole file for an unlimited rlimit, which is 2^64 - 1, or for a
 * NUL in a label. It refuses bad UTF-8, and nesting deep enough to endanger the stack.
 */
#define PARSER_FLAGS (JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

/* Opening a device can have effects, so the file is pinned and examined before it is opened. */
static int open_regular(const char *path, size_t max_bytes, size_t *size)
{
	int pinned = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	int fd = -1;

	if (pinned < 0)
		return -1;
	errno = EINVAL;
	if (!fstat(pinned, &status) && S_ISREG(status.st_mode) &&
	    (size_t)status.st_size <= max_bytes) {
		g_autofree char *alias = g_strdup_printf("/proc/self/fd/%d", pinned);

		/* Without O_NONBLOCK, the owner's lease would hold the call up. */
		fd = open(alias, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		*size = status.st_size;
	}
	close(pinned);
	return fd;
}

json_t *untrusted_json_load(const char *path, size_t max_bytes)
{
	size_t size = 0, filled = 0;
	int fd = open_regular(path, max_bytes, &size);
	g_autofree char *text = NULL;
	json_t *root;

	if (fd < 0)
		return NULL;
	text = g_malloc(size);
	while (filled < size) {
		ssize_t count = TEMP_FAILURE_RETRY(read(fd, text + filled, size - filled));

		if (count <= 0)
			break;
		filled += count;
	}
	close(fd);
	root = json_loadb(text, filled, PARSER_FLAGS, NULL);
	errno = 0;
	return root;
}

const char *untrusted_json_string(const json_t *value)
{
	const char *text = json_string_value(value);

	return text && *text && strlen(text) == json_string_length(value) ? text : NULL;
}
