/* SPDX-License-Identifier: MIT */
#include "host/memory/ram.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "host/files.h"

#define BLOCKS "/sys/devices/system/memory"

static void append(GArray *ram, uint64_t first, uint64_t end)
{
	struct frame_range *last =
		ram->len ? &g_array_index(ram, struct frame_range, ram->len - 1) : NULL;

	if (last && first <= last->end)
		last->end = MAX(last->end, end);
	else
		g_array_append_vals(ram, &(struct frame_range){ first, end }, 1);
}

/* The struct pages of an offline block hold anything. @block is 0 where none can be offline. */
static void append_online(GArray *ram, uint64_t first, uint64_t end, uint64_t block)
{
	while (first < end) {
		uint64_t stop = block ? MIN(end, (first / block + 1) * block) : end;
		g_autofree char *online =
			block ? host_read(BLOCKS "/memory%" PRIu64 "/online", first / block) : NULL;

		if (!online || *online != '0')
			append(ram, first, stop);
		first = stop;
	}
}

GArray *ram_read(GError **error)
{
	g_auto(GStrv) lines = host_read_lines("/proc/iomem");
	g_autofree char *block_bytes = host_read(BLOCKS "/block_size_bytes");
	g_autoptr(GArray) ram = g_array_new(FALSE, FALSE, sizeof(struct frame_range));
	uint64_t page_size = getpagesize();
	uint64_t block = block_bytes ? g_ascii_strtoull(block_bytes, NULL, 16) / page_size : 0;

	/* "100000000-63fffffff : System RAM". Memory that a driver added has more words. */
	for (char **line = lines; *line; line++) {
		uint64_t first, last;

		if (strstr(*line, " : System RAM") &&
		    sscanf(*line, "%" SCNx64 "-%" SCNx64, &first, &last) == 2)
			append_online(ram, (first + page_size - 1) / page_size,
				      (last + 1) / page_size, block);
	}
	if (ram->len)
		return g_steal_pointer(&ram);
	fail(error, "/proc/iomem does not tell where the memory is");
	return NULL;
}
