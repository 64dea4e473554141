/* SPDX-License-Identifier: MIT */
/* Remembers what a kernel address led to, because following it takes several calls into BPF. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The memo does not own the result, which may be NULL. */
typedef void *memo_resolver(uint64_t address, void *data);

struct memo {
	/* Neighbours mostly have one payer, so the last answer is kept at hand. */
	uint64_t last_address;
	void *last_result;
	GHashTable *results;
	memo_resolver *resolve;
	void *data;
};

/* This resolves the address 0 at once. */
void memo_init(struct memo *memo, memo_resolver *resolve, void *data);
void memo_clear(struct memo *memo);

/* For memo_get(). */
void memo_look_up(struct memo *memo, uint64_t address);

static inline void *memo_get(struct memo *memo, uint64_t address)
{
	if (address != memo->last_address)
		memo_look_up(memo, address);
	return memo->last_result;
}
