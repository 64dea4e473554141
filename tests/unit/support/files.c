/* SPDX-License-Identifier: MIT */
#include "files.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

int memory_file(const void *data, size_t size)
{
	int fd = memfd_create("kmem-test", MFD_CLOEXEC);

	if (fd < 0 || (size && pwrite(fd, data, size, 0) != (ssize_t)size))
		g_error("cannot make a file in memory");
	return fd;
}

char *path_of(int fd)
{
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

GByteArray *contents_of(int fd)
{
	GByteArray *bytes = g_byte_array_set_size(g_byte_array_new(), lseek(fd, 0, SEEK_END));

	if (pread(fd, bytes->data, bytes->len, 0) != (ssize_t)bytes->len)
		g_error("cannot read a file in memory");
	return bytes;
}

void put_integer(GByteArray *out, uint64_t value, size_t size)
{
	uint64_t stored = htole64(value);

	g_byte_array_append(out, (const uint8_t *)&stored, size);
}

GByteArray *capture_begin(uint32_t version)
{
	uint8_t header[CAPTURE_HEADER_SIZE];

	format_put_file_header(header, version);
	return g_byte_array_append(g_byte_array_new(), header, sizeof(header));
}

void capture_add_chunk(GByteArray *capture, struct chunk_header header, const void *data,
		       size_t size)
{
	g_autofree uint8_t *packed = NULL;
	uint8_t bytes[CHUNK_HEADER_SIZE];

	header.size = size;
	if (header.flags & CHUNK_COMPRESSED) {
		packed = g_malloc(ZSTD_compressBound(size));
		size = ZSTD_compress(packed, ZSTD_compressBound(size), data, size, 1);
		data = packed;
	}
	header.stored_size = size;
	header.checksum = format_checksum(data, size);
	format_put_chunk_header(bytes, &header);
	g_byte_array_append(capture, bytes, sizeof(bytes));
	g_byte_array_append(capture, data, size);
}
