/* SPDX-License-Identifier: MIT */
#include "model/parts.h"

/* clang-format off */
#define ROLE(role) { FIELD_##role }
#define UNUSED ROLE(UNUSED)
#define PAYER ROLE(CGROUP), ROLE(PAID_BY)
#define BYTES(name) { FIELD_FIGURE, name, .is_bytes = true }
#define COUNT(name) { FIELD_FIGURE, name }
#define ID(name) { FIELD_ID, name }
#define TEXT(name) { FIELD_TEXT, name }
#define PRIVATE_TEXT(name) { FIELD_TEXT, name, .is_private = true }
/* clang-format on */

const struct snapshot_part snapshot_parts[N_PARTS] = {
#define PART(id, ...) [PART_##id] = { __VA_ARGS__ },
#define COLLECTOR(id, name, ...) PART(id, __VA_ARGS__)
#include "model/part_table.h"
};

/* The parts that have no note lie past the notes' numbers. */
static const uint8_t parts_by_note[] = {
#undef PART
#define PART(id, note, ...) [(note) ? (note) : NOTE_FORK + PART_##id] = PART_##id,
#include "model/part_table.h"
};

enum part_id part_of_note(uint64_t type)
{
	return type < NOTE_FORK ? parts_by_note[type] : NO_PART;
}

const struct part_field *part_find_field(enum part_id id, const char *name, unsigned int *index)
{
	const struct part_field *field = snapshot_parts[id].fields;

	for (; g_strcmp0(field->name, name) != 0; field++)
		if (field->role == FIELD_END)
			g_error("no part of a snapshot has the field %s", name);
	*index = 0;
	for (const struct part_field *earlier = snapshot_parts[id].fields; earlier < field;
	     earlier++)
		*index += earlier->role == field->role;
	return field;
}

unsigned int part_index(enum part_id id, const char *name)
{
	unsigned int index;

	part_find_field(id, name, &index);
	return index;
}
