/* SPDX-License-Identifier: MIT */
/*
 * Reads the running kernel's memory. Nothing is locked, so whatever was read may be stale or be
 * something else by now. A read of a bad address fails, and does no harm.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct kernel_read {
	uint64_t address;
	size_t size;
	void *into;
	bool failed; /* the result */
};

struct kernel_memory {
	/* Does all of @reads, in their order. Many at once cost little more than one. */
	void (*gather)(struct kernel_memory *memory, struct kernel_read *reads, size_t count);
	void (*free)(struct kernel_memory *memory);
	uint64_t task; /* the task_struct of the thread that read last */
};

/* The top byte tells a pointer from NULL, from a list's poison and from most other numbers. */
static inline bool is_kernel_address(uint64_t value)
{
	return value >> 56 == 0xff;
}

bool kernel_read(struct kernel_memory *memory, uint64_t address, void *into, size_t size);

/* A member of at most 8 bytes. 0 if it cannot be read, so that such reads can be chained. */
uint64_t kernel_read_number(struct kernel_memory *memory, uint64_t object, uint32_t offset,
			    size_t size);

static inline uint64_t kernel_follow(struct kernel_memory *memory, uint64_t object, uint32_t offset)
{
	return kernel_read_number(memory, object, offset, sizeof(uint64_t));
}

/* A string, cut at 255 bytes, which the caller frees. NULL if it is empty or cannot be read. */
char *kernel_read_name(struct kernel_memory *memory, uint64_t address);
