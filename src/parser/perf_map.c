/* SPDX-License-Identifier: MIT */
#include "parser/perf_map.h"

#include <stdbool.h>
#include <unistd.h>

/* A longer line is skipped. */
#define BLOCK_BYTES 65536

struct entry {
	uint64_t start, size;
	const char *name;
};

struct perf_map {
	int fd;
	off_t offset;	  /* of what has not been read */
	bool is_skipping; /* the rest of a long line */
	GArray *entries;
	GStringChunk *names;
	char last_line[BLOCK_BYTES];
	size_t last_length;
	char block[BLOCK_BYTES];
};

PerfMap *perf_map_new(int fd)
{
	PerfMap *map = g_new0(PerfMap, 1);

	map->fd = fd;
	map->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	map->names = g_string_chunk_new(BLOCK_BYTES);
	return map;
}

void perf_map_free(PerfMap *map)
{
	if (!map)
		return;
	g_array_unref(map->entries);
	g_string_chunk_free(map->names);
	g_free(map);
}

static void add_line(const PerfMap *map, char *line)
{
	struct entry entry;

	entry.start = g_ascii_strtoull(line, &line, 16);
	entry.size = g_ascii_strtoull(line, &line, 16);
	if (*line != ' ')
		return;
	entry.name = g_string_chunk_insert_const(map->names, g_strstrip(line));
	g_array_append_val(map->entries, entry);
}

/* Java writes the whole file anew each time, and then the last line that was read has moved. */
static void start_again_if_rewritten(PerfMap *map)
{
	if (pread(map->fd, map->block, map->last_length, map->offset - (off_t)map->last_length) ==
		    (ssize_t)map->last_length &&
	    memcmp(map->block, map->last_line, map->last_length) == 0)
		return;
	map->offset = 0;
	map->last_length = 0;
	map->is_skipping = false;
	g_array_set_size(map->entries, 0);
	g_string_chunk_clear(map->names);
}

/* False at the end. A line without its newline is still being written. */
static bool read_block(PerfMap *map)
{
	ssize_t size = pread(map->fd, map->block, BLOCK_BYTES, map->offset);
	char *line = map->block, *end;

	while (size > 0 && (end = memchr(line, '\n', map->block + size - line))) {
		map->last_length = end + 1 - line;
		memcpy(map->last_line, line, map->last_length);
		*end = '\0';
		if (!map->is_skipping)
			add_line(map, line);
		map->is_skipping = false;
		line = end + 1;
	}
	if (line == map->block && size == BLOCK_BYTES) {
		map->is_skipping = true;
		map->last_length = 0;
		line += size;
	}
	map->offset += line - map->block;
	return line != map->block;
}

const char *perf_map_find(PerfMap *map, uint64_t address)
{
	start_again_if_rewritten(map);
	while (read_block(map))
		;
	for (unsigned int i = map->entries->len; i--;) {
		const struct entry *entry = &g_array_index(map->entries, struct entry, i);

		if (address - entry->start < entry->size)
			return entry->name;
	}
	return "";
}
