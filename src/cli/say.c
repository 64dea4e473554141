/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/say.h"

void say(const char *format, ...)
{
	g_autofree char *text = NULL;
	g_auto(GStrv) lines = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_autofree char *safe = text_printable(*line);

		fprintf(stderr, "%s%s\n", line == lines ? "kmem: " : "      ", safe);
	}
}

void say_progress(const char *line)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r%s\033[K", line ? line : "");
}
