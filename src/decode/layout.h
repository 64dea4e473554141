/* SPDX-License-Identifier: MIT */
/* Where a tracepoint keeps its fields, from its format file, and how to read them. */
#pragma once

#include <glib.h>

#include "model/cursor.h"

enum field_kind {
	FIELD_ABSENT,
	FIELD_UNSIGNED,
	FIELD_SIGNED,
	FIELD_ARRAY,
	FIELD_DYNAMIC,	/* holds the offset and the length of its data */
	FIELD_RELATIVE, /* likewise, counted from the field's end */
};

struct field {
	uint32_t offset;
	uint32_t size;
	enum field_kind kind;
};

typedef struct layout Layout;

/* @name is "system:event". Not thread-safe, because libtraceevent is not. */
Layout *layout_parse(const char *name, const char *format, GError **error);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

unsigned int layout_id(const Layout *layout);
struct field layout_field(const Layout *layout, const char *name);

/* 0 if the field is absent or no number. A field that lies outside @record fails the cursor. */
static inline uint64_t field_number(const struct field *field, struct cursor *record)
{
	struct cursor cursor = *record;
	unsigned int spare_bits = 64 - 8 * field->size;
	uint64_t value;

	if (field->kind != FIELD_UNSIGNED && field->kind != FIELD_SIGNED)
		return 0;
	cursor_bytes(&cursor, field->offset);
	if (field->size == 8)
		value = cursor_u64(&cursor);
	else if (field->size == 4)
		value = cursor_u32(&cursor);
	else
		value = field->size == 2 ? cursor_u16(&cursor) : cursor_u8(&cursor);
	if (G_UNLIKELY(cursor.failed))
		record->failed = true;
	if (field->kind == FIELD_SIGNED)
		return (uint64_t)((int64_t)(value << spare_bits) >> spare_bits);
	return value;
}

/* Points into @record. NULL if the field is absent or holds no terminated string. */
const char *field_text(const struct field *field, struct cursor *record);
