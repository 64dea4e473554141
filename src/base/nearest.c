/* SPDX-License-Identifier: MIT */
#include "base/nearest.h"

#include <glib.h>
#include <stdbool.h>

static bool is_same(char a, char b)
{
	return g_ascii_tolower(a) == g_ascii_tolower(b);
}

size_t nearest_distance(const char *a, const char *b)
{
	size_t width = strlen(b) + 1;
	/* The last three rows of the table of distances between the words' beginnings. */
	g_autofree size_t *rows = g_new0(size_t, 3 * width);
	size_t i = 0;

	for (size_t j = 0; j < width; j++)
		rows[j] = j;
	for (; a[i]; i++) {
		const size_t *older = rows + (i + 2) % 3 * width;
		const size_t *last = rows + i % 3 * width;
		size_t *row = rows + (i + 1) % 3 * width;

		row[0] = i + 1;
		for (size_t j = 0; b[j]; j++) {
			row[j + 1] =
				MIN(last[j] + !is_same(a[i], b[j]), MIN(row[j], last[j + 1]) + 1);
			if (i && j && is_same(a[i], b[j - 1]) && is_same(a[i - 1], b[j]))
				row[j + 1] = MIN(row[j + 1], older[j - 1] + 1);
		}
	}
	return rows[i % 3 * width + width - 1];
}

void nearest_consider(struct nearest *nearest, const char *candidate)
{
	size_t distance = nearest_distance(nearest->word, candidate);

	if (!nearest->best || distance < nearest->distance) {
		nearest->best = candidate;
		nearest->distance = distance;
	}
}

char *nearest_suggestion(const struct nearest *nearest)
{
	if (!nearest->best || nearest->distance > 1 + strlen(nearest->word) / 3)
		return g_strdup("");
	return g_strdup_printf("Did you mean '%s'? ", nearest->best);
}
