/* SPDX-License-Identifier: MIT */
#include "capture/format.h"

#include <zlib.h>

uint32_t format_checksum(const void *data, size_t size)
{
	return crc32_z(0, data, size);
}

static uint8_t *put(uint8_t *out, uint32_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*out++ = value >> (8 * i);
	return out;
}

void format_put_file_header(uint8_t out[CAPTURE_HEADER_SIZE], uint32_t version)
{
	uint8_t *at = put(mempcpy(out, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE), version, 4);

	put(at, format_checksum(out, at - out), 4);
}

void format_put_chunk_header(uint8_t out[CHUNK_HEADER_SIZE], const struct chunk_header *header)
{
	uint8_t *at = mempcpy(out, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);

	at = put(at, header->type, 2);
	at = put(at, header->flags, 2);
	at = put(at, header->serial, 4);
	at = put(at, header->original, 4);
	at = put(at, header->stored_size, 4);
	at = put(at, header->size, 4);
	at = put(at, header->checksum, 4);
	put(at, format_checksum(out, at - out), 4);
}

bool format_get_chunk_header(const uint8_t bytes[CHUNK_HEADER_SIZE], struct chunk_header *header)
{
	struct cursor cursor = cursor_over(bytes, CHUNK_HEADER_SIZE);

	if (memcmp(bytes, CHUNK_MAGIC, CHUNK_MAGIC_SIZE) != 0)
		return false;
	cursor_bytes(&cursor, CHUNK_MAGIC_SIZE);
	header->type = cursor_u16(&cursor);
	header->flags = cursor_u16(&cursor);
	header->serial = cursor_u32(&cursor);
	header->original = cursor_u32(&cursor);
	header->stored_size = cursor_u32(&cursor);
	header->size = cursor_u32(&cursor);
	header->checksum = cursor_u32(&cursor);
	return cursor_u32(&cursor) == format_checksum(bytes, CHUNK_HEADER_SIZE - 4);
}
