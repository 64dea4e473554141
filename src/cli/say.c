/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/say.h"

#define QUIET_US (500 * G_TIME_SPAN_MILLISECOND)
#define PROGRESS_STEP_US (100 * G_TIME_SPAN_MILLISECOND)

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

bool say_is_news(const char *warning)
{
	static GHashTable *said;

	if (!said)
		said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return g_hash_table_add(said, text_replace(warning, "\\d+", ""));
}

void say_progress(const char *line)
{
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "\r%s\033[K", line ? line : "");
}

void progress_show(struct progress *progress, const char *action, double done, const char *remark)
{
	gint64 now = g_get_monotonic_time();
	g_autofree char *line = NULL;

	if (!progress->due)
		progress->due = now + QUIET_US;
	if (now < progress->due)
		return;
	*progress = (struct progress){ now + PROGRESS_STEP_US, true };
	say_progress(line = g_strdup_printf("kmem: %s, %.0f%%%s", action, 100 * done, remark));
}

void progress_end(const struct progress *progress)
{
	if (progress->shown)
		say_progress(NULL);
}
