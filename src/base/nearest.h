/* SPDX-License-Identifier: MIT */
/* Finds the name that a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

/* Start with the word alone. */
struct nearest {
	const char *word;
	const char *best;
	size_t distance;
};

void nearest_consider(struct nearest *nearest, const char *candidate);

/* "Did you mean 'x'? ", or "" if nothing came close. The caller frees it. */
char *nearest_suggestion(const struct nearest *nearest);

/* How many letters must be added, removed, replaced or swapped to turn one into the other. */
size_t nearest_distance(const char *a, const char *b);
