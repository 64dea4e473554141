/* SPDX-License-Identifier: MIT */
/* The other ways in which people write a key's values, as other tools have taught them. */
#pragma once

#include "query/keys.h"

struct spellings {
	GPtrArray *names;
	GPtrArray *exact_names; /* a glob that met these would take in too much */
};

/* A cgroup's path as filters see it: without its mount point, and with only a leading slash. */
char *spellings_tidy_path(const char *typed);

/* Takes off what came along when a value of @key was pasted. The caller frees the result. */
char *spellings_tidy(const struct key *key, const char *typed);

/* Those of @value. It is that of @attribution, unless both that and @formatter are NULL. */
struct spellings spellings_find(const struct key *key, const char *value,
				const struct key_formatter *formatter,
				const struct attribution *attribution);
void spellings_clear(struct spellings *spellings);

/* Sets the bytes of @mask that they depend on, beyond those of the key itself. */
void spellings_mark(const struct key *key, struct attribution *mask);

/* If kmalloc serves from the cache @name, the size class of its events. The caller frees it. */
char *spellings_size_class(const char *name);
