/* SPDX-License-Identifier: MIT */
/* Which of the decoders' tracepoints the BPF programs take over, and what a capture calls them. */
#pragma once

#include "decode/binding.h"
#include "source/bpf/shared.h"
#include "source/request.h"

struct event_types {
	uint16_t of_slot[N_EVENT_SLOTS];
	bool taken_over[N_EVENT_SLOTS]; /* from a decoder */
	bool sampled;
	/* The programs see a block's struct page, which these turn into its frame. */
	uint64_t page_array;
	uint32_t page_struct_size;
};

/* The tracepoint, or the hooked function. */
const char *event_types_name(enum slot_type slot);

void event_types_choose(struct event_types *types, const struct source_request *request,
			const Bindings *bindings);

bool event_types_take_over(const struct event_types *types, const struct binding *binding);

/* Defines the types of the hooks, if they are @hooked, and says which plugins need not run. */
void event_types_describe(const struct event_types *types, bool hooked, struct sink *sink);
