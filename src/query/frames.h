/* SPDX-License-Identifier: MIT */
/* Puts code addresses into words. Each function appends to the formatter's scratch. */
#pragma once

#include "model/attribution.h"

/* What it takes to put an attribution into words. */
struct key_formatter {
	const struct catalog *catalog;
	GHashTable *inferred_labels; /* see key_infer_label(); may be NULL */
	int depth;		     /* of cgroup paths; -1 is all */
	bool raw_addresses, hides_addresses;
	GString *scratch; /* holds a value's text until the next value */
	bool offsets;	  /* code is "function+0xoffset/0xsize" */
	bool hides_inlined;
};

/* "function", or with @with_offset "function+0x34". */
void frames_append_code(const struct key_formatter *formatter, uint64_t address, bool with_offset);

/* "fs/eventfd.c:396". Where debug information lacks that, the function and the offset. */
void frames_append_line(const struct key_formatter *formatter, uint64_t address);

/*
 * The frames, outermost first, with ';' between them. Without a recorded stack, the call site is
 * all that is known of it. With @as_lines, each frame is its "file:line", or is empty.
 */
void frames_append_stack(const struct key_formatter *formatter,
			 const struct attribution *attribution, bool as_lines);
