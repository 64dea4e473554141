/* SPDX-License-Identifier: MIT */
#include "base/nearest.h"

#include <glib.h>

size_t nearest_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	g_autofree size_t *row = g_new0(size_t, length + 1);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced =
				diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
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
