/* SPDX-License-Identifier: MIT */
/*
 * Says what code is at an address of a process. It asks a parser for each binary, and remembers the
 * answers. Containers share neither parsers nor answers, so that one cannot name another's code.
 */
#pragma once

#include "source/user/mappings.h"
#include "source/user/stack_copy.h"

struct code {
	struct note *symbol; /* of its frame */
	struct unwind_rule rule;
};

struct code_cache;

/* Each parser may take @parser_bytes of memory. */
struct code_cache *code_cache_new(uint64_t parser_bytes);
void code_cache_free(struct code_cache *cache);

/* @address is in @mapping, of the process that @copy is from. The result lasts until the next call.
 */
const struct code *code_cache_find(struct code_cache *cache, const struct stack_copy *copy,
				   const struct mapping *mapping, uint64_t address);

/* Ends the parsers that are idle, and forgets the binaries that nothing has asked about since
 * @time. */
void code_cache_forget(struct code_cache *cache, uint64_t time);
