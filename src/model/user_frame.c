/* SPDX-License-Identifier: MIT */
#include "model/user_frame.h"

#include <inttypes.h>

#include "model/catalog.h"

#define HASH_DIGITS 14
#define MOST_LINES 64

size_t stack_kernel_depth(const struct note *stack)
{
	size_t depth = 0;

	while (depth < stack->stack.depth && !is_user_frame(stack->stack.frames[depth]))
		depth++;
	return depth;
}

static char *name_of(const struct user_place *place, const char *binary)
{
	if (*place->name || g_str_equal(binary, GENERATED_CODE))
		return g_strdup(*place->name ? place->name : binary);
	if (!*place->build_id)
		return g_strdup_printf("%s+0x%" PRIx64, binary, place->offset);
	return g_strdup_printf("%s+0x%" PRIx64 "[%.8s]", binary, place->offset, place->build_id);
}

struct note *user_frame_define(const struct user_place *place)
{
	g_autofree char *binary = g_path_get_basename(place->path);
	g_autofree char *name = name_of(place, binary);
	g_autofree char *all = g_strjoin("/", binary, place->build_id, name, place->lines, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);

	hash[HASH_DIGITS] = '\0';
	return note_copy(NOTE(NOTE_SYMBOL, symbol,
			      (uint64_t)USER_FRAME_TAG << 56 | g_ascii_strtoull(hash, NULL, 16),
			      .name = name, .module = binary, .build_id = place->build_id,
			      .lines = place->lines));
}

static void clear_line(void *data)
{
	const struct source_line *line = data;

	g_free((char *)line->function);
	g_free((char *)line->file);
}

GArray *user_frame_parse_lines(const char *lines)
{
	g_auto(GStrv) entries = g_strsplit(lines, "\n", MOST_LINES);
	g_autoptr(GArray) parsed = g_array_new(FALSE, FALSE, sizeof(struct source_line));

	g_array_set_clear_func(parsed, clear_line);
	for (char **entry = entries; *entry; entry++) {
		g_auto(GStrv) parts = g_strsplit(*entry, "\t", 3);

		if (g_strv_length(parts) == 3)
			g_array_append_vals(
				parsed,
				&(struct source_line){ g_strdup(parts[0]), g_strdup(parts[1]),
						       g_ascii_strtoull(parts[2], NULL, 10) },
				1);
	}
	return parsed->len ? g_steal_pointer(&parsed) : NULL;
}
