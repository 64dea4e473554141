/* SPDX-License-Identifier: MIT */
/* Says what a program or a library has at an offset: the function, its lines, and its frame. */
#pragma once

#include <glib.h>

#include "parser/protocol.h"

typedef struct binary Binary;

/* Takes @fd. NULL unless it is a 64-bit ELF file. */
Binary *binary_open(int fd, bool wants_lines);
void binary_free(Binary *binary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Binary, binary_free)

/* In hex, or "". */
const char *binary_build_id(const Binary *binary);

/* @answer must be zeroed. */
void binary_describe(const Binary *binary, uint64_t offset, struct parser_answer *answer);
