/* SPDX-License-Identifier: MIT */
/* The figures and the warnings that stand at the head of every report. */
#pragma once

#include "document/document.h"
#include "group/group.h"

/* Says how far the recordings behind @sets can be trusted. */
void summary_add_recordings(Document *document, const GPtrArray *sets, const Query *query);

/* Adds every metric of @total. */
void summary_add_totals(Document *document, const struct sums *total);

/* Adds the tables "loss" and "gaps", which say on which CPUs events are missing. */
void summary_add_loss_tables(Document *document, const GPtrArray *sets);

/* Warns of recordings that are added to themselves. */
void summary_warn_of_repeats(Document *document, const GPtrArray *sets);
