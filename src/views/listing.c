/* SPDX-License-Identifier: MIT */
#include "views/listing.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"

/* A space in a value would pass for the start of the next field. */
static void append_text(GString *line, const char *name, struct cell cell)
{
	g_autoptr(GString) value = g_string_new(cell.type == CELL_NULL ? "-" : NULL);

	cell_append(value, cell);
	g_string_replace(value, " ", "\\x20", 0);
	g_string_append_c(line, ' ');
	text_append_printable(line, name, false);
	text_append_printable(g_string_append_c(line, '='), value->str, false);
}

static void append_keys(GString *line, const struct key_formatter *formatter,
			const struct attribution *attribution, const enum key_id *ids)
{
	for (; *ids != N_KEYS; ids++)
		append_text(line, keys[*ids].name, key_value(&keys[*ids], formatter, attribution));
}

void listing_write(FILE *out, const struct key_formatter *formatter,
		   const struct attribution *attribution, const struct shape *shape, uint64_t time)
{
	static const char *const kinds[] = { [KMEM_IGNORE] = "other",
					     [KMEM_ALLOC] = "alloc",
					     [KMEM_FREE] = "free",
					     [KMEM_FAILURE] = "failure",
					     [KMEM_OTHER] = "other" };
	g_autoptr(GString) line = g_string_new(NULL);
	char **attributes = attribution->domain->attributes;

	time -= MIN(time, formatter->catalog->recording->recording.start);
	g_string_printf(line, "%" PRIu64 ".%09" PRIu64 " %s", time / SECOND, time % SECOND,
			kinds[shape->kind]);
	append_keys(line, formatter, attribution,
		    KEYS(BY_EVENT, BY_CPU, BY_CONTEXT, BY_COMM, BY_PID, BY_TID, BY_CGROUP,
			 BY_CALLSITE, BY_PTR, BY_CACHE));
	if (shape->kind != KMEM_FREE) {
		g_string_append_printf(line, " bytes_req=%" PRIu64 " bytes_alloc=%" PRIu64,
				       shape->requested, shape->allocated);
		append_keys(line, formatter, attribution,
			    KEYS(BY_GFP, BY_NODE, attribution->stack ? BY_STACK : N_KEYS));
	}
	if (shape->kind != KMEM_FREE && catalog_is_sampled(formatter->catalog))
		append_text(line, "weight", NUMBER_CELL(thinning_weight(shape->thinning)));
	for (size_t i = 0; attributes[i]; i++)
		append_text(line, attributes[i], NUMBER_CELL(shape->attributes[i]));
	fprintf(out, "%s\n", line->str);
}

const struct view view_listing = {
	.name = "listing",
	.default_keys = KEYS(BY_HOST),
	.details = KEYS(BY_STACK),
};
