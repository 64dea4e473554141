/* SPDX-License-Identifier: MIT */
/* The framing of a capture file, shared by its writer and its reader. See docs/format.md. */
#pragma once

#include <glib.h>

#include "base/cursor.h"

#define CAPTURE_MAGIC "\x89KMEM\r\n\x1a"
#define CAPTURE_MAGIC_SIZE 8
#define CAPTURE_VERSION 1
#define CAPTURE_HEADER_SIZE 16

#define CHUNK_MAGIC "\xc5KMC"
#define CHUNK_MAGIC_SIZE 4
#define CHUNK_HEADER_SIZE 32

enum chunk_type {
	CHUNK_DEFINITIONS = 1,
	CHUNK_TASKS,
	CHUNK_EVENTS,
	CHUNK_WATERMARK,
	CHUNK_END,
};

#define CHUNK_COMPRESSED 0x1U
#define CHUNK_COPY 0x2U	   /* repeats the earlier chunk whose serial number is "original" */
#define CHUNK_SAMPLED 0x4U /* so that a reader which knows of no weights refuses it */

struct chunk_header {
	uint16_t type;
	uint16_t flags;
	uint32_t serial;
	uint32_t original;
	uint32_t stored_size;
	uint32_t size;
	uint32_t checksum; /* of the stored bytes */
};

uint32_t format_checksum(const void *data, size_t size);

void format_put_file_header(uint8_t out[CAPTURE_HEADER_SIZE], uint32_t version);
void format_put_chunk_header(uint8_t out[CHUNK_HEADER_SIZE], const struct chunk_header *header);

/* False unless @bytes has the magic and the right checksum. */
bool format_get_chunk_header(const uint8_t bytes[CHUNK_HEADER_SIZE], struct chunk_header *header);
