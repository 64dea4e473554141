/* SPDX-License-Identifier: MIT */
/* Files in memory, and captures built chunk by chunk. */
#pragma once

#include "capture/format.h"

/* The caller closes the descriptor. */
int memory_file(const void *data, size_t size);
/* A path that opens @fd's file again. The caller frees it. */
char *path_of(int fd);
/* All of @fd's file. The caller frees it. */
GByteArray *contents_of(int fd);

/* Appends a little-endian integer of @size bytes. */
void put_integer(GByteArray *out, uint64_t value, size_t size);

/* A capture's header, with no chunks yet. The caller frees it. */
GByteArray *capture_begin(uint32_t version);
/* Completes @header's sizes and checksum. Compresses @data if its flags say so. */
void capture_add_chunk(GByteArray *capture, struct chunk_header header, const void *data,
		       size_t size);
