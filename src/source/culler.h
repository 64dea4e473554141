/* SPDX-License-Identifier: MIT */
/*
 * Makes room in the table of live samples. It halves the samples of the strata that have the most:
 * a coin decides for each whether it is given up, or stands for twice as much from then on.
 *
 * Strata that keep growing slowly are what sampling is for, so they are left alone until their own
 * samples take a quarter of the table.
 */
#pragma once

#include "model/sink.h"
#include "source/bpf/sample_table.h"

/* A table with this many is due for culling. */
#define CULLING_MARK (SAMPLED_OBJECTS / 2)

struct live_sample {
	uint64_t address;
	union sample_entry entry;
};

struct sample_table {
	/* Stores @sample's entry, or removes it. False if the object has been freed meanwhile. */
	bool (*change)(struct sample_table *table, const struct live_sample *sample, bool is_kept);
	/* The time for the note on the changes so far. */
	uint64_t (*now)(struct sample_table *table);
};

/* @samples has what @table held just now, and is used up. @sink gets notes of the changes. */
void culler_make_room(struct sample_table *table, GArray *samples, GRand *random,
		      struct sink *sink);
