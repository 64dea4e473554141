/* SPDX-License-Identifier: MIT */
#include "decode/fields.h"

#include <event-parse.h>

#include "base/error.h"

#define MAX_FIELDS_TEXT 16384

struct field_list {
	struct tep_handle *tep;
	struct tep_event *event;
};

static bool has_shape(const char *text, const char *pattern)
{
	return g_str_is_ascii(text) &&
	       g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/*
 * libtraceevent trusts its input, and formats also come from files. So it sees only the fields that
 * have a plain declaration, and never the print format, whose parser has double frees.
 */
static char *fields_alone(const char *format)
{
	static const char field[] =
		"^\tfield:(__(data|rel)_loc (\\w+ )*\\w+\\[\\] \\w+|\\w+( \\w+)*( | ?(\\*+ ?(const )?)+)\\w+(\\[[\\w +*()-]*\\])?);\t";
	static const char whole[] =
		"^name: \\w+\nID: \\d{1,5}\nformat:\n"
		"((\tfield:[^\t\n]*;\toffset:\\d{1,5};\tsize:\\d{1,5};\tsigned:[01];\n)*\n){2}$";
	const char *end = strstr(format, "print fmt:");
	g_autoptr(GString) kept = g_string_new(NULL);
	g_autofree char *head = NULL;
	g_auto(GStrv) lines = NULL;

	if (!end || end - format > MAX_FIELDS_TEXT)
		return NULL;
	head = g_strndup(format, end - format);
	if (!has_shape(head, whole))
		return NULL;
	lines = g_strsplit(head, "\n", -1);
	for (char **line = lines; *line && line[1]; line++)
		if (!g_str_has_prefix(*line, "\tfield:") || has_shape(*line, field))
			g_string_append_printf(kept, "%s\n", *line);
	return g_strconcat(kept->str, "print fmt: \"\"\n", NULL);
}

FieldList *field_list_parse(const char *name, const char *format, GError **error)
{
	g_autoptr(FieldList) fields = g_new0(FieldList, 1);
	g_autofree char *text = fields_alone(format);

	tep_set_loglevel(TEP_LOG_NONE);
	fields->tep = tep_alloc();
	if (!text ||
	    tep_parse_format(fields->tep, &fields->event, text, strlen(text), "any") != 0 ||
	    !fields->event->format.nr_common) {
		fail(error,
		     "cannot parse the format of the tracepoint %s\n"
		     "If it comes from a file, the file is damaged.",
		     name);
		return NULL;
	}
	return g_steal_pointer(&fields);
}

void field_list_free(FieldList *fields)
{
	if (!fields)
		return;
	tep_free(fields->tep);
	g_free(fields);
}

unsigned int field_list_id(const FieldList *fields)
{
	return fields->event->id;
}

static void plan_number(struct field *field, bool is_signed)
{
	/* The word ends with the field, unless it would then start before the record. */
	uint32_t lead = MIN(field->offset, sizeof(uint64_t) - field->size);

	field->kind = FIELD_NUMBER;
	field->word = field->offset - lead;
	field->right = 64 - 8 * field->size;
	field->left = field->right - 8 * lead;
	field->mask = is_signed ? UINT64_MAX : UINT64_MAX >> field->right;
}

struct field field_list_find(const FieldList *fields, const char *name)
{
	const struct tep_format_field *found = tep_find_any_field(fields->event, name);
	struct field field = { .kind = FIELD_ABSENT };

	if (!found)
		return field;
	field.offset = found->offset;
	field.size = found->size;
	if (found->flags & TEP_FIELD_IS_DYNAMIC)
		field.kind = found->flags & TEP_FIELD_IS_RELATIVE ? FIELD_RELATIVE : FIELD_DYNAMIC;
	else if (found->flags & TEP_FIELD_IS_ARRAY)
		field.kind = FIELD_ARRAY;
	else if (field.size == 1 || field.size == 2 || field.size == 4 || field.size == 8)
		plan_number(&field, found->flags & TEP_FIELD_IS_SIGNED);
	return field;
}

const char *field_text(const struct field *field, struct cursor *record)
{
	uint64_t start = field->offset;
	uint64_t size = field->size;
	const char *bytes;

	if (field->kind < FIELD_ARRAY)
		return NULL;
	if (field->kind != FIELD_ARRAY) {
		uint64_t end = start + sizeof(uint32_t);

		bytes = cursor_peek(record, end);
		if (!bytes)
			return NULL;
		size = load_u16(bytes + start + sizeof(uint16_t));
		start = load_u16(bytes + start) + (field->kind == FIELD_RELATIVE ? end : 0);
	}
	bytes = cursor_peek(record, start + size);
	if (!bytes || !size)
		return NULL;
	/* The kernel ends a string with a NUL, so there is seldom need to search for one. */
	return !bytes[start + size - 1] || memchr(bytes + start, 0, size) ? bytes + start : NULL;
}
