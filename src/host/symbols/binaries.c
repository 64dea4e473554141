/* SPDX-License-Identifier: MIT */
#include "host/symbols/binaries.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/text.h"
#include "host/files.h"

/* @path holds ELF notes. */
static char *read_build_id(const char *path)
{
	g_autofree char *notes = NULL;
	struct cursor cursor;
	size_t size;

	if (!g_file_get_contents(path, &notes, &size, NULL))
		return NULL;
	for (cursor = cursor_over(notes, size); cursor_left(&cursor);) {
		uint64_t name_size = cursor_u32(&cursor);
		uint64_t id_size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		struct cursor name = cursor_slice(&cursor, (name_size + 3) & ~3U);
		const void *id = cursor_bytes(&cursor, (id_size + 3) & ~3U);

		if (id && type == NT_GNU_BUILD_ID && g_str_equal(cursor_string(&name), "GNU"))
			return text_hex(id, id_size);
	}
	return NULL;
}

char *binaries_kernel_id(void)
{
	return read_build_id("/sys/kernel/notes");
}

void binaries_note(uint64_t kernel_address, struct sink *sink)
{
	g_auto(GStrv) modules = host_read_lines("/proc/modules");
	g_autofree char *kernel_id = binaries_kernel_id();

	sink_note(sink, NOTE(NOTE_BINARY, binary, kernel_address, "", kernel_id));
	/* "name size users dependents state 0xaddress" */
	for (char **line = modules; *line; line++) {
		const char *address = strstr(*line, " 0x");
		g_autofree char *name = g_strndup(*line, strcspn(*line, " "));
		g_autofree char *path =
			g_build_filename("/sys/module", name, "notes/.note.gnu.build-id", NULL);
		g_autofree char *id = read_build_id(path);

		if (address)
			sink_note(sink, NOTE(NOTE_BINARY, binary,
					     g_ascii_strtoull(address, NULL, 16), name, id));
	}
}
