/* SPDX-License-Identifier: MIT */
/*
 * An application's frames. A stack has them after the kernel's, as numbers that no kernel address
 * can be, and a NOTE_SYMBOL defines each. The number is a hash of that definition, so it is the
 * same in every process and capture.
 */
#pragma once

#include "model/note.h"

#define USER_FRAME_TAG 0x01 /* the top byte */
/* The module of code that a runtime has generated, and its name if the runtime gives it none. */
#define GENERATED_CODE "[jit]"

static inline bool is_user_frame(uint64_t frame)
{
	return frame >> 56 == USER_FRAME_TAG;
}

/* How many of a stack's frames are the kernel's. */
size_t stack_kernel_depth(const struct note *stack);

/* What is not known of it is "". */
struct user_place {
	const char *path; /* of the binary */
	const char *build_id;
	uint64_t offset; /* in that file */
	const char *name;
	const char *lines; /* "function\tfile\tline\n", for each entry of catalog_source_lines() */
};

/* The NOTE_SYMBOL for @place. The caller frees it. */
struct note *user_frame_define(const struct user_place *place);

/* The @lines of such a note, as struct source_line. NULL if there are none. */
GArray *user_frame_parse_lines(const char *lines);
