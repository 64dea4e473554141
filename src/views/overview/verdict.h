/* SPDX-License-Identifier: MIT */
/* The sentence that opens the overview: who is in trouble, and whether kernel memory is the cause.
 */
#pragma once

#include "views/overview/study.h"

/* With the most urgent first. */
enum trouble {
	TROUBLE_KILL,
	TROUBLE_GROWTH,
	TROUBLE_FULL,
	TROUBLE_PIECES, /* memory is free, and huge blocks are not */
	TROUBLE_HOLDING,
	TROUBLE_NONE,
};

struct verdict {
	const char *text;	 /* NULL if the captures allow no verdict */
	const char *detail;	 /* a second sentence, or NULL */
	const struct group *row; /* that it is about, or NULL */
	enum trouble trouble;
	bool is_not_kernels; /* so there is nothing more that kmem can tell of it */
	bool is_left_over;   /* except that exited containers have left it */
};

#define VERDICTS 2

/* Fills in the verdict, and the next most urgent thing. Adds both above the tables. */
void verdict_give(const struct overview *overview, struct verdict verdicts[VERDICTS]);
