/* SPDX-License-Identifier: MIT */
/* Gets the contents of a chunk out of a file: reads, checks and decompresses them. */
#pragma once

#include "capture/format.h"

struct unpacker;

/* For one thread at a time. */
struct unpacker *unpacker_new(int fd);
void unpacker_free(struct unpacker *unpacker);

/* @offset is the header's. False if the chunk is damaged. @contents last until the next call. */
bool unpacker_load(struct unpacker *unpacker, uint64_t offset, const struct chunk_header *header,
		   struct cursor *contents);
