/* SPDX-License-Identifier: MIT */
/* Says what fills a limit, or filled it at an OOM kill. The document owns the texts. */
#pragma once

#include "views/overview/study.h"

enum filler {
	FILLER_UNKNOWN,
	FILLER_KERNEL,
	FILLER_ANON,
	FILLER_SHMEM,
	N_FILLERS,
};

/* The largest part of what counts against a limit. */
struct filling {
	enum filler filler;
	uint64_t bytes;
};

struct filling fullness_of_limit(const struct row *limit);
struct filling fullness_at_kill(const struct note *note);

/* "113.0 MiB is anonymous memory", with "was" if it is @past. */
const char *fullness_words(Document *document, struct filling filling, bool past);

/* ", in web", if the snapshots of @set show who has most of that below the limit at @path. Else "".
 */
const char *fullness_whose(const struct report *report, const struct row_set *set, const char *path,
			   struct filling filling);

/* Whether that is exited containers. */
bool fullness_is_left_over(const struct row_set *set, const char *path, struct filling filling);

/* A sentence that divides all that a @limit is charged for. */
const char *fullness_division(Document *document, const struct row *limit);

static inline bool fullness_is_near(const struct group *row)
{
	return limits_fullness(limits_over(row).binding) >= LIMITS_NEARLY_FULL;
}
