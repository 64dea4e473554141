/* SPDX-License-Identifier: MIT */
#include "query/frames.h"

#include <inttypes.h>

#include "document/cell.h"
#include "model/user_frame.h"

static void append_name(GString *out, const char *name)
{
	size_t start = out->len;

	g_strdelimit(g_string_append(out, name)->str + start, ";", ':');
}

void frames_append_code(const struct key_formatter *formatter, uint64_t address, bool with_offset)
{
	/* An application's frame has neither an address of its own nor an offset. */
	bool is_user = is_user_frame(address);
	const struct note *symbol = formatter->raw_addresses && !is_user ?
					    NULL :
					    catalog_symbol(formatter->catalog, address);
	GString *out = formatter->scratch;

	if (!address || (!symbol && (is_user || formatter->hides_addresses))) {
		g_string_append(out, UNKNOWN);
		return;
	}
	if (!symbol) {
		g_string_append_printf(out, "0x%" PRIx64, address);
		return;
	}
	append_name(out, symbol->symbol.name);
	if (with_offset && !is_user)
		g_string_append_printf(out, "+0x%" PRIx64, symbol->symbol.offset);
	if (with_offset && formatter->offsets && symbol->symbol.size)
		g_string_append_printf(out, "/0x%" PRIx64, symbol->symbol.size);
}

static void append_place(GString *out, const struct source_line *place)
{
	append_name(out, place->file);
	g_string_append_printf(out, ":%u", place->line);
}

void frames_append_line(const struct key_formatter *formatter, uint64_t address)
{
	const GArray *lines = catalog_source_lines(formatter->catalog, address);

	if (lines)
		append_place(formatter->scratch, &g_array_index(lines, struct source_line, 0));
	else
		frames_append_code(formatter, address, true);
}

/* One address stands for its function, and then for those that were inlined into it. */
static void append_frames(const struct key_formatter *formatter, uint64_t address, bool as_lines)
{
	const GArray *lines = formatter->raw_addresses || formatter->hides_inlined ?
				      NULL :
				      catalog_source_lines(formatter->catalog, address);
	GString *out = formatter->scratch;

	if (!as_lines)
		frames_append_code(formatter, address, formatter->offsets);
	for (unsigned int i = lines ? lines->len : 0; i--;) {
		const struct source_line *place = &g_array_index(lines, struct source_line, i);
		bool is_inlined = i + 1 < lines->len;

		if (is_inlined)
			g_string_append_c(out, ';');
		if (as_lines) {
			append_place(out, place);
		} else if (is_inlined) {
			append_name(out, place->function);
			g_string_append(out, INLINED);
		}
	}
}

void frames_append_stack(const struct key_formatter *formatter,
			 const struct attribution *attribution, bool as_lines)
{
	const struct note *stack = catalog_stack(formatter->catalog, attribution->stack);
	size_t first;

	if (!stack || !stack->stack.depth) {
		append_frames(formatter, attribution->site, as_lines);
		return;
	}
	first = attribution_first_frame(formatter->catalog, attribution, stack);
	for (size_t i = stack->stack.depth; i-- > first;) {
		append_frames(formatter, stack->stack.frames[i], as_lines);
		if (i > first)
			g_string_append_c(formatter->scratch, ';');
	}
}
