/* SPDX-License-Identifier: MIT */
/*
 * The one way to read bytes from a file or a ring. A read past the end yields zeroes and sets
 * "failed", which stays set, so that a parser checks once, after its last read.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	const uint8_t *start = size ? data : "";

	return (struct cursor){ start, start + size, false };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

/* The first of the next @size bytes, or NULL. */
static inline const void *cursor_peek(struct cursor *cursor, uint64_t size)
{
	if (__builtin_expect(size <= cursor_left(cursor), 1))
		return cursor->at;
	cursor_fail(cursor);
	return NULL;
}

/* Likewise, and steps over them. */
static inline const void *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (__builtin_expect(size > cursor_left(cursor), 0)) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return start;
}

/* Steps over @size bytes and returns a cursor over them alone. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (!cursor_bytes(cursor, size))
		start = cursor->at;
	return (struct cursor){ start, cursor->at, cursor->failed };
}

/* Likewise, for @count items of a small @size. */
static inline struct cursor cursor_array(struct cursor *cursor, uint64_t count, size_t size)
{
	return cursor_slice(cursor, (count < UINT32_MAX ? count : UINT32_MAX) * size);
}

/* Little-endian integers, out of bytes that a cursor has given. */
static inline uint64_t load_integer(const void *bytes, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, bytes, size);
	return le64toh(value);
}

static inline uint16_t load_u16(const void *bytes)
{
	return (uint16_t)load_integer(bytes, 2);
}

static inline uint32_t load_u32(const void *bytes)
{
	return (uint32_t)load_integer(bytes, 4);
}

static inline uint64_t load_u64(const void *bytes)
{
	return load_integer(bytes, 8);
}

/* A little-endian integer of at most 8 bytes. */
static inline uint64_t cursor_integer(struct cursor *cursor, size_t size)
{
	const void *start = cursor_bytes(cursor, size);

	return start ? load_integer(start, size) : 0;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return (uint8_t)cursor_integer(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return (uint16_t)cursor_integer(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return (uint32_t)cursor_integer(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_integer(cursor, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
	uint64_t value = 0;

	/* Most numbers in a capture take one byte or two. */
	if (__builtin_expect(cursor_left(cursor) >= 2 && (cursor->at[0] & cursor->at[1]) < 0x80,
			     1)) {
		unsigned int more = cursor->at[0] >> 7;

		value = (cursor->at[0] & 0x7f) | ((cursor->at[1] << 7) & (0U - more));
		cursor->at += 1 + more;
		return value;
	}
	for (unsigned int shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
		uint8_t byte = *cursor->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor_fail(cursor);
	return 0;
}

/* The same, and faster where it mostly takes one byte. */
static inline uint64_t cursor_small_varint(struct cursor *cursor)
{
	if (__builtin_expect(cursor->at < cursor->end && *cursor->at < 0x80, 1))
		return *cursor->at++;
	return cursor_varint(cursor);
}

/* A string that ends with a NUL before the cursor does, or "". */
static inline const char *cursor_string(struct cursor *cursor)
{
	const char *start = (const char *)cursor->at;
	size_t length = start ? strnlen(start, cursor_left(cursor)) : 0;

	return cursor_bytes(cursor, length + 1) ? start : "";
}
