/* SPDX-License-Identifier: MIT */
#include "model/schema.h"

G_STATIC_ASSERT(sizeof(union note_field) == sizeof(const char *));

static const char *const schemas[] = {
	[NOTE_RECORDING] = "nnnnnsssnn",
	[NOTE_FACT] = "ss",
	[NOTE_WARNING] = "ns",
	[NOTE_DOMAIN] = "nnsssn",
	[NOTE_EVENT_TYPE] = "nns",
	[NOTE_GFP_FLAG] = "ns",
	[NOTE_LABEL] = "ns",
	[NOTE_STACK] = "nnl",
	[NOTE_SYMBOL] = "nnssnss",
	[NOTE_CGROUP] = "nns",
	[NOTE_CGROUP_GONE] = "nns",
	[NOTE_CONTAINER] = "ssss",
	[NOTE_SELECTION] = "s",
	[NOTE_LOSS] = "nnn",
	[NOTE_GAP] = "nnn",
	[NOTE_MEMORY] = "nnns",
	[NOTE_SLAB_CACHE] = "nnnnss",
	[NOTE_FREE_PAGES] = "nnl",
	[NOTE_FORK] = "nnnn",
	[NOTE_COMM] = "nnns",
	[NOTE_EXIT] = "nnn",
	[NOTE_NAMESPACES] = "nnnnnl",
	[NOTE_MEMBERSHIP] = "nnnn",
	[NOTE_RESUMED] = "n",
	[NOTE_CULLED] = "nnnl",
	[NOTE_OWN_WORK] = "nnnn",
	[NOTE_MEMORY_CONTROLLER] = "nn",
	[NOTE_OOM_KILL] = "nnnnnsssnn",
	[NOTE_BINARY] = "nss",
	[NOTE_CLOCK] = "nnnns",
	[NOTE_COPY_UNWOUND] = "nnl",
	[NOTE_FRAME_UNUSED] = "n",
	[NOTE_SLAB_CHANGE] = "nn",
	[NOTE_STACK_UNUSED] = "nn",
};

typedef char schema_text[NOTE_MAX_FIELDS + 1];

static void *derive_part_schemas(void *room)
{
	schema_text *all = room;

	for (enum part_id part = NO_PART + 1; part < N_PARTS; part++) {
		char *letter = all[part];

		*letter++ = 'n';
		for (const struct part_field *field = snapshot_parts[part].fields; field->role;
		     field++)
			*letter++ = field->role >= FIELD_TEXT ? 's' : 'n';
	}
	return all;
}

const char *note_schema(uint64_t type)
{
	static schema_text of_parts[N_PARTS];
	static GOnce once = G_ONCE_INIT;

	if (type < G_N_ELEMENTS(schemas) && schemas[type])
		return schemas[type];
	g_once(&once, derive_part_schemas, of_parts);
	return of_parts[part_of_note(type)];
}

/* What field @i points to, and how many bytes that is. */
static size_t field_data(const struct note *note, const char *schema, size_t i, const void **data)
{
	switch (schema[i]) {
	case 's':
		*data = note->fields[i].text ? note->fields[i].text : "";
		return strlen(*data) + 1;
	case 'l':
		*data = note->fields[i].list;
		return note->fields[i - 1].number * sizeof(uint64_t);
	default:
		return 0;
	}
}

static size_t aligned(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

size_t note_bytes(const struct note *note)
{
	const char *schema = note_schema(note->type);
	size_t total = sizeof(*note);
	const void *data;

	for (size_t i = 0; schema[i]; i++)
		total += aligned(field_data(note, schema, i, &data));
	return total;
}

struct note *note_copy(const struct note *note)
{
	struct note *copy = g_malloc(note_bytes(note));
	const char *schema = note_schema(note->type);
	char *spare = (char *)(copy + 1);

	*copy = *note;
	for (size_t i = 0; schema[i]; i++) {
		const void *data = NULL;
		size_t size = field_data(note, schema, i, &data);

		if (!size)
			continue;
		copy->fields[i].text = memcpy(spare, data, size);
		spare += aligned(size);
	}
	return copy;
}
