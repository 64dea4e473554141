/* SPDX-License-Identifier: MIT */
/* The overview of a snapshot: who holds the kernel's memory, in one screen of 80 by 24. */
#pragma once

#include "group/report.h"

void holders_draw(struct report *report);

/* A kind of memory in people's words. @kind may be NULL. */
const char *holders_kind_words(const char *kind);

/* A group of a snapshot's holdings of one kind and one cache, in people's words. */
const char *holders_describe(struct report *report, const struct group *holding);

/* The option of kmem record, after a space, that traces a kind of memory. It may be "". */
const char *holders_decoder_for(const char *kind);
