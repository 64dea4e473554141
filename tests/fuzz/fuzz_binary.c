/* SPDX-License-Identifier: MIT */
/* Takes each input as a Go program's memory, and as a perf map. libdw parses the rest of a binary.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"
#include "model/user_frame.h"
#include "parser/go_table.h"
#include "parser/perf_map.h"

#define LOADED_AT 0x1000
#define ADDRESSES 64

static void read_as_go(const uint8_t *data, size_t size)
{
	const struct segment segment = { LOADED_AT, cursor_over(data, size), true };
	g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(segment));
	g_autoptr(GoTable) table =
		go_table_open(g_array_append_val(segments, segment), LOADED_AT, size);

	for (uint64_t i = 0; table && i < ADDRESSES; i++) {
		struct unwind_rule rule;
		g_autoptr(GArray) lines = go_table_find(table, LOADED_AT + i, &rule);

		for (unsigned int j = 0; lines && j < lines->len; j++)
			g_assert(strlen(g_array_index(lines, struct source_line, j).function) <
				 size);
	}
}

static void read_as_perf_map(const uint8_t *data, size_t size)
{
	int fd = memfd_create("map", 0);
	g_autoptr(PerfMap) map = perf_map_new(fd);

	/* It grows, and is then written anew. */
	g_assert(write(fd, data, size / 2) >= 0 && strlen(perf_map_find(map, LOADED_AT)) <= size);
	g_assert(write(fd, data + size / 2, size - size / 2) >= 0);
	g_assert(!strchr(perf_map_find(map, LOADED_AT), '\n'));
	g_assert(pwrite(fd, data + size / 3, size - size / 3, 0) >= 0);
	g_assert(!strchr(perf_map_find(map, LOADED_AT), '\n'));
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	G_GNUC_UNUSED g_autoptr(GArray) lines = user_frame_parse_lines(text);

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	if (size) {
		read_as_go(data, size);
		read_as_perf_map(data, size);
	}
	return 0;
}
