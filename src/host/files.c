/* SPDX-License-Identifier: MIT */
#include "host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/units.h"

char *host_read(const char *format, ...)
{
	g_autofree char *path = NULL;
	GString *text;
	char buffer[16384];
	va_list arguments;
	ssize_t size;
	int reason;
	int fd;

	va_start(arguments, format);
	path = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	text = g_string_new(NULL);
	while ((size = read(fd, buffer, sizeof(buffer))) > 0)
		g_string_append_len(text, buffer, size);
	reason = errno;
	close(fd);
	errno = reason;
	return g_string_free(text, size < 0);
}

char **host_read_lines(const char *path)
{
	g_autofree char *text = host_read("%s", path);

	return g_strsplit(text ? g_strchomp(text) : "", "\n", -1);
}

uint64_t host_read_number(const char *directory, const char *file)
{
	g_autofree char *text = host_read("%s/%s", directory, file);

	return text ? g_ascii_strtoull(text, NULL, 10) : 0;
}

int64_t host_figure(const char *text, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = text; at && (at = strstr(at, name)); at += length)
		if ((at == text || at[-1] == '\n') && (at[length] == ' ' || at[length] == ':'))
			return g_ascii_strtoll(at + length + 1, NULL, 10);
	return -1;
}

uint64_t host_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

uint64_t host_now(void)
{
	return host_clock(CLOCK_MONOTONIC);
}
