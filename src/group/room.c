/* SPDX-License-Identifier: MIT */
#include "group/room.h"

#define NARROW_WIDTH 80
/* The headline, the gap above the warnings and the hints, and the prompt. */
#define FIXED_LINES 3

static unsigned int wrapped_lines(const char *text, size_t indent)
{
	unsigned int lines = 1;
	size_t used = indent;

	while (*text) {
		size_t word = strcspn(text, " ");

		if (used && used + word > NARROW_WIDTH) {
			lines++;
			used = 0;
		}
		used += word + 1;
		text += word + strspn(text + word, " ");
	}
	return lines;
}

unsigned int room_lines(const char *text)
{
	return text ? wrapped_lines(text, 0) : 0;
}

static unsigned int lines_of_all(const GPtrArray *texts, const char *prefix)
{
	unsigned int lines = 0;

	for (unsigned int i = 0; i < texts->len; i++)
		lines += wrapped_lines(texts->pdata[i], strlen(prefix));
	return lines;
}

unsigned int room_taken(const Document *document)
{
	const char *next = document->next_command;

	return FIXED_LINES + lines_of_all(document->preamble, "") +
	       lines_of_all(document->warnings, "Warning: ") + lines_of_all(document->hints, "") +
	       (next ? (strlen("Next: ") + strlen(next) - 1) / NARROW_WIDTH + 1 : 0);
}
