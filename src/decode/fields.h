/* SPDX-License-Identifier: MIT */
/* Where a tracepoint keeps its fields, from its format file, and how to read them. */
#pragma once

#include <glib.h>

#include "base/cursor.h"

enum field_kind {
	FIELD_ABSENT,
	FIELD_NUMBER,
	FIELD_ARRAY,
	FIELD_DYNAMIC,	/* holds the offset and the length of its data */
	FIELD_RELATIVE, /* likewise, counted from the field's end */
};

struct field {
	uint32_t offset;
	uint32_t size;
	enum field_kind kind;
	/* A number is cut out of the 64-bit word at this offset, by two shifts and a mask. */
	uint32_t word;
	uint8_t left;
	uint8_t right;
	uint64_t mask;
};

typedef struct field_list FieldList;

/* @name is "system:event". Not thread-safe, because libtraceevent is not. */
FieldList *field_list_parse(const char *name, const char *format, GError **error);
void field_list_free(FieldList *fields);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldList, field_list_free)

unsigned int field_list_id(const FieldList *fields);
struct field field_list_find(const FieldList *fields, const char *name);

/* How long a record must be for the field's number to be read from it. */
static inline uint64_t field_extent(const struct field *field)
{
	return field->word + sizeof(uint64_t);
}

/* A field that is absent or no number gives 0. If @record is shorter than @extent, it fails. */
static inline bool fields_read_numbers(const struct field *fields, size_t count, uint64_t extent,
				       struct cursor *record, uint64_t *numbers)
{
	const uint8_t *bytes = cursor_peek(record, extent);

	for (size_t i = 0; bytes && i < count; i++) {
		uint64_t word = load_u64(bytes + fields[i].word) << fields[i].left;

		numbers[i] = (uint64_t)((int64_t)word >> fields[i].right) & fields[i].mask;
	}
	return bytes;
}

static inline uint64_t field_number(const struct field *field, struct cursor *record)
{
	uint64_t number = 0;

	fields_read_numbers(field, 1, field_extent(field), record, &number);
	return number;
}

/* Points into @record. NULL if the field is absent or holds no terminated string. */
const char *field_text(const struct field *field, struct cursor *record);
