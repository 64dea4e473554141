/* SPDX-License-Identifier: MIT */
#include "capture/unpacker.h"

#include <glib.h>
#include <unistd.h>
#include <zstd.h>

struct unpacker {
	int fd;
	GByteArray *stored;
	GByteArray *plain;
	ZSTD_DCtx *zstd;
};

struct unpacker *unpacker_new(int fd)
{
	struct unpacker *unpacker = g_new(struct unpacker, 1);

	*unpacker =
		(struct unpacker){ fd, g_byte_array_new(), g_byte_array_new(), ZSTD_createDCtx() };
	if (!unpacker->zstd)
		g_error("failed to allocate a decompressor");
	return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
	if (!unpacker)
		return;
	ZSTD_freeDCtx(unpacker->zstd);
	g_byte_array_unref(unpacker->stored);
	g_byte_array_unref(unpacker->plain);
	g_free(unpacker);
}

bool unpacker_load(struct unpacker *unpacker, uint64_t offset, const struct chunk_header *header,
		   struct cursor *contents)
{
	const GByteArray *stored = g_byte_array_set_size(unpacker->stored, header->stored_size);
	const GByteArray *plain;

	if (pread(unpacker->fd, stored->data, stored->len, (off_t)(offset + CHUNK_HEADER_SIZE)) !=
		    stored->len ||
	    format_checksum(stored->data, stored->len) != header->checksum)
		return false;
	*contents = cursor_over(stored->data, stored->len);
	if (!(header->flags & CHUNK_COMPRESSED))
		return true;
	plain = g_byte_array_set_size(unpacker->plain, header->size);
	*contents = cursor_over(plain->data, plain->len);
	return ZSTD_decompressDCtx(unpacker->zstd, plain->data, plain->len, stored->data,
				   stored->len) == plain->len;
}
