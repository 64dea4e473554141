/* SPDX-License-Identifier: MIT */
/* Says what memory is in the words of the things that it is for. The document owns the texts. */
#pragma once

#include "document/document.h"

/* "13,100,000 open files", from the singular @noun. A @count of 0 is left out. */
const char *things_counted(Document *document, uint64_t count, const char *noun);
