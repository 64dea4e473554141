/* SPDX-License-Identifier: MIT */
/* The fields of each type of note, and what follows from them. */
#pragma once

#include "model/parts.h"

/*
 * A letter for each of a type's fields: 'n' is a number, 's' a string, and 'l' a list whose length
 * is the field before it. It is "" for a type that this version does not know.
 */
const char *note_schema(uint64_t type);

/* Whether a capture may have it. The others only pass from one stage of kmem to the next. */
static inline bool note_type_is_stored(uint64_t type)
{
	return *note_schema(type) && (type < NOTE_FIRST_UNSTORED || type >= NOTE_FORK);
}

/* A deep copy in one block, in which a NULL string becomes "". Release it with g_free(). */
struct note *note_copy(const struct note *note);
/* The memory that note_copy() would take. */
size_t note_bytes(const struct note *note);
