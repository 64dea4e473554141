/* SPDX-License-Identifier: MIT */
/* The parts of the table format that kmem top's screen shows too. */
#pragma once

#include "output/output.h"

/* Whether so much is missing, or an unknown amount, that the headline should stand out. */
bool table_is_alarming(const Document *document);

/* Where the data is from, and what it lacks, as text to be wrapped. The caller frees it. */
char *table_headline(const Document *document, const struct style *style);
