/* SPDX-License-Identifier: MIT */
#include "go_program.h"

#include <stdint.h>
#include <string.h>

/* Where each part begins. */
enum {
	NAMES = 0x80,
	UNITS = 0xa0,
	FILES = 0xb0,
	VALUES = 0xd0,
	FUNCTIONS = 0x100,
	INLINE_TREE = 0x180,
	MODULE = 0x200,
	END = 0x400,
};

#define PUT(at, type, ...) \
	memcpy(bytes + (at), (type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }))

GByteArray *go_program_new(void)
{
	uint8_t *bytes = g_malloc0(END);

	PUT(0, uint64_t, 0x08010000fffffff1, 1, 2, 0, NAMES, UNITS, FILES, VALUES, FUNCTIONS);
	PUT(NAMES, char, "main.outer\0main.inner");
	PUT(UNITS, uint32_t, 0, 9);
	PUT(FILES, char, "outer.go\0inner.go");
	/* The frame's size, the file, the line and the inlined call, for each half of the code. */
	PUT(VALUES + 1, uint8_t, 82, 32, 0, 2, 16, 2, 16, 0, 8, 16, 8, 16, 0, 0, 16, 2, 16, 0);
	PUT(FUNCTIONS, uint32_t, 0, 16, 32);
	PUT(FUNCTIONS + 16, uint32_t, 0, 0, 0, 0, 1, 4, 9, 3, 0, 1, 4U << 24, 0, 0, 14, ~0U, ~0U,
	    ~0U, 0);
	PUT(INLINE_TREE, uint32_t, 0, 11, 2, 6);
	PUT(MODULE, uint64_t, GO_PROGRAM_ADDRESS, GO_PROGRAM_ADDRESS + NAMES,
	    [22] = GO_PROGRAM_ADDRESS, [40] = GO_PROGRAM_ADDRESS + INLINE_TREE);
	return g_byte_array_new_take(bytes, END);
}
