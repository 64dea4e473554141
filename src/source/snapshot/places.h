/* SPDX-License-Identifier: MIT */
/*
 * Where a directory is, as the container that pays for its dentries sees it. A lookup on an overlay
 * also makes dentries in its layers, and those count as the overlay's.
 */
#pragma once

#include "source/snapshot/accounts.h"

struct place {
	char *path;	   /* the caller frees it */
	const char *point; /* of the mount; NULL if none shows the directory */
	bool is_in_layer;
};

/* Tells it, before any question, that @payer has dentries on @device. */
void places_add_use(struct accounts *accounts, const struct payer *payer, uint32_t device);

/* Of the directory at @path within the filesystem on @device. */
struct place places_find(struct accounts *accounts, const struct payer *payer, uint32_t device,
			 const char *path);

void places_free(struct places *places);
