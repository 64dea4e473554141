/* SPDX-License-Identifier: MIT */
/*
 * Reads the table of functions that Go's runtime carries for its own tracebacks, and that stripping
 * leaves in place. It knows the layouts from Go 1.18 on.
 */
#pragma once

#include "base/cursor.h"
#include "model/catalog.h"
#include "model/unwind_rule.h"

/* A part of the file, as it is loaded. */
struct segment {
	uint64_t address;
	struct cursor bytes;
	bool is_writable;
};

typedef struct go_table GoTable;

/* Looks for the table from @address on, for @size bytes. It borrows @segments. NULL if none is
 * there. */
GoTable *go_table_open(const GArray *segments, uint64_t address, uint64_t size);
void go_table_free(GoTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GoTable, go_table_free)

/*
 * Returns the source lines of @address as catalog_source_lines() does, with strings that lie in the
 * segments, and sets @rule. NULL if the address is not in Go code.
 */
GArray *go_table_find(const GoTable *table, uint64_t address, struct unwind_rule *rule);
