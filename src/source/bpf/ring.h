/* SPDX-License-Identifier: MIT */
/*
 * Reads one CPU's ring of slots, and turns them into the events that the decoders would give.
 */
#pragma once

#include "source/bpf/event_types.h"
#include "source/intern.h"

struct slot_ring_setup {
	unsigned int cpu;
	struct ring_state *state;
	const struct slot *slots;
	uint32_t n_slots;
	const struct event_types *types;
	uint64_t namespace_device;
	struct intern_cache *interned;
	struct sink *sink;
	unsigned int memory_hierarchy; /* which the payers are in */
};

struct slot_ring;

struct slot_ring *slot_ring_new(const struct slot_ring_setup *setup);
void slot_ring_free(struct slot_ring *ring);

/* No event older than the result can come later. The @last drain waits for unfinished slots. */
uint64_t slot_ring_drain(struct slot_ring *ring, bool last);

/* Hands over the events so far, and the loss if it has grown. */
void slot_ring_flush(struct slot_ring *ring);
