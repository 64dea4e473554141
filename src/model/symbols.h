/* SPDX-License-Identifier: MIT */
/* A kernel's symbol table, parsed from the text of kallsyms or System.map. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct symbol {
	uint64_t address;
	const char *name;
	const char *module; /* "" for the kernel itself */
	bool code;
};

typedef struct symbols Symbols;

/* Takes @text, which ends with a NUL. Fails if it holds no function with an address. */
Symbols *symbols_parse(char *text, GError **error);
void symbols_free(Symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* The function that contains @address, or NULL. The table owns it. */
const struct symbol *symbols_find(const Symbols *symbols, uint64_t address);

/* The last symbol of any sort that begins at or before @address, or NULL. */
const struct symbol *symbols_before(const Symbols *symbols, uint64_t address);

/* Where the next symbol begins, which is also how the kernel tells a function's size. */
uint64_t symbols_end(const Symbols *symbols, const struct symbol *symbol);

/* In order of address. */
const struct symbol *symbols_all(const Symbols *symbols, size_t *count);

/* The address of one of the kernel's own symbols, or 0. This searches the whole table. */
uint64_t symbols_address_of(const Symbols *symbols, const char *name);

/* Moves the kernel by @offset, and drops the modules, which moved by some other amount. */
void symbols_relocate(Symbols *symbols, uint64_t offset);
