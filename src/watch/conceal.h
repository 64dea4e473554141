/* SPDX-License-Identifier: MIT */
/*
 * Hides from a catalog what one tenant must not learn of another, such as directories and the names
 * of tasks. Every text of a note is private unless conceal.c lists it as public, so a view that
 * is drawn meanwhile cannot give away a text that a note gains later.
 */
#pragma once

#include "model/catalog.h"

/* Private texts read as "" until the result is freed. The catalog must take no note meanwhile. */
GArray *conceal_catalog(struct catalog *catalog);

/* A warning or an error, cut off before its first path or address. The caller frees it. */
char *conceal_in_message(const char *message);
