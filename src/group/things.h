/* SPDX-License-Identifier: MIT */
/* Says what memory is in the words of the things that it is for. The document owns the texts. */
#pragma once

#include "group/report.h"

/* "13,100,000 open files", from the singular @noun. A @count of 0 is left out. */
const char *things_counted(Document *document, uint64_t count, const char *noun);

/* "60,000 eventfds, in python3 (pid 367)". The @place may be NULL. */
const char *things_in(Document *document, uint64_t count, const char *noun, const char *place);

/* "15,000 conntrack entries", or "900 objects of 72 bytes", for a group of holdings of one cache.
 */
const char *things_of_cache(const struct report *report, const struct group *cache);
