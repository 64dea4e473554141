/* SPDX-License-Identifier: MIT */
/* The huge blocks of a snapshot's hosts, and who is in the way of more. */
#pragma once

#include "group/report.h"

struct huge_blocks {
	uint64_t block_bytes; /* 0 if no snapshot has counted them */
	uint64_t free_bytes;  /* in pieces of any size */
	uint64_t free;
	uint64_t compactable; /* how many more compaction could make */
	uint64_t blocked;
	uint64_t all;
};

struct huge_blocks huge_blocks_of(const struct report *report);

/* Whether much is free, and less than half of it could be had as huge pages. */
bool huge_blocks_are_scarce(struct huge_blocks blocks);

/* "153 MiB would make only 2 huge pages, mostly because of web". The document owns it. */
const char *huge_blocks_shortage(const struct report *report, struct huge_blocks blocks);

/* Adds their figures to the summary, if they were counted. */
void huge_blocks_summarize(Document *document, struct huge_blocks blocks);
