/* SPDX-License-Identifier: MIT */
/* Works out how much of a first screen is left for rows. */
#pragma once

#include "document/document.h"

#define ROOM_SMALLEST_HEIGHT 24

/* The lines that @text takes on a narrow terminal. NULL takes none. */
unsigned int room_lines(const char *text);

/* The lines that all but the document's tables take, with the shell's prompt. */
unsigned int room_taken(const Document *document);
