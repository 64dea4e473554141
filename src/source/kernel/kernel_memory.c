/* SPDX-License-Identifier: MIT */
#include "source/kernel/kernel_memory.h"

#include "base/cursor.h"

#define LONGEST_NAME 255
#define SMALLEST_PAGE 4096

bool kernel_read(struct kernel_memory *memory, uint64_t address, void *into, size_t size)
{
	struct kernel_read read = { address, size, into };

	if (!is_kernel_address(address))
		return false;
	memory->gather(memory, &read, 1);
	return !read.failed;
}

uint64_t kernel_read_number(struct kernel_memory *memory, uint64_t object, uint32_t offset,
			    size_t size)
{
	uint8_t bytes[sizeof(uint64_t)];

	return kernel_read(memory, object + offset, bytes, size) ? load_integer(bytes, size) : 0;
}

char *kernel_read_name(struct kernel_memory *memory, uint64_t address)
{
	/* The next page need not be mapped, so it is read only if the name goes on there. */
	size_t first = MIN(LONGEST_NAME, SMALLEST_PAGE - address % SMALLEST_PAGE);
	char name[LONGEST_NAME + 1] = "";

	if (!kernel_read(memory, address, name, first) || !*name)
		return NULL;
	if (first < LONGEST_NAME && strlen(name) == first &&
	    !kernel_read(memory, address + first, name + first, LONGEST_NAME - first))
		return NULL;
	return g_strdup(name);
}
