/* SPDX-License-Identifier: MIT */
#include "capture/codec.h"

#include "model/limits.h"

#define VARINT_MAX 10

#define COMMA_ZERO(type, name, largest, hashed) 0,
#define N_SHAPE_FIELDS sizeof((char[]){ EACH_SHAPE_FIELD(COMMA_ZERO) })

static inline uint8_t *put_varint(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

static void append_varint(GByteArray *out, uint64_t value)
{
	uint8_t bytes[VARINT_MAX];

	g_byte_array_append(out, bytes, put_varint(bytes, value) - bytes);
}

/* Maps small differences of either sign to small numbers. */
static inline uint64_t zigzag(uint64_t difference)
{
	return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ (0 - (value & 1));
}

/* A section is a 32-bit length and then that many bytes, at most @room. Returns where they go. */
static uint8_t *begin_section(GByteArray *out, size_t room)
{
	unsigned int start = out->len + sizeof(uint32_t);

	g_byte_array_set_size(out, start + room);
	return out->data + start;
}

/*
 * Makes a section at @to of the bytes from @start to @end, which lie no earlier. Returns its end.
 */
static uint8_t *move_section(uint8_t *to, const uint8_t *start, const uint8_t *end)
{
	uint32_t size = htole32(end - start);

	to = mempcpy(to, &size, sizeof(size));
	return (uint8_t *)memmove(to, start, end - start) + (end - start);
}

static void end_section(GByteArray *out, uint8_t *start, const uint8_t *end)
{
	g_byte_array_set_size(out, move_section(start - sizeof(uint32_t), start, end) - out->data);
}

static struct cursor get_section(struct cursor *cursor)
{
	return cursor_slice(cursor, cursor_u32(cursor));
}

void codec_put_note(GByteArray *out, const struct note *note)
{
	const char *schema = note_schema(note->type);
	uint8_t *start;
	uint8_t *at;

	if (!note_type_is_stored(note->type))
		return;
	append_varint(out, note->type);
	at = start = begin_section(out, 2 * note_bytes(note));
	for (size_t i = 0; schema[i]; i++) {
		const union note_field *field = &note->fields[i];

		if (schema[i] == 'n') {
			at = put_varint(at, field->number);
		} else if (schema[i] == 's') {
			if (field->text)
				at = mempcpy(at, field->text, strnlen(field->text, LIMIT_STRING));
			*at++ = '\0';
		} else {
			for (size_t j = 0; j < field[-1].number; j++)
				at = put_varint(
					at, zigzag(field->list[j] - (j ? field->list[j - 1] : 0)));
		}
	}
	end_section(out, start, at);
}

/* Fields that an older writer did not know are 0 or "". Those of a newer one are ignored. */
static bool get_fields(struct cursor *body, struct note *note, uint64_t list[LIMIT_STACK_DEPTH])
{
	const char *schema = note_schema(note->type);

	for (size_t i = 0; schema[i]; i++) {
		union note_field *field = &note->fields[i];

		if (schema[i] == 'n') {
			field->number = cursor_left(body) ? cursor_varint(body) : 0;
		} else if (schema[i] == 's') {
			field->text = cursor_left(body) ? cursor_string(body) : "";
			if (strlen(field->text) > LIMIT_STRING)
				return false;
		} else {
			if (field[-1].number > LIMIT_STACK_DEPTH)
				return false;
			for (size_t j = 0; j < field[-1].number; j++)
				list[j] = unzigzag(cursor_varint(body)) + (j ? list[j - 1] : 0);
			field->list = list;
		}
	}
	return !body->failed;
}

bool codec_get_notes(struct cursor cursor, struct sink *sink)
{
	uint64_t list[LIMIT_STACK_DEPTH];

	while (cursor_left(&cursor)) {
		uint64_t type = cursor_varint(&cursor);
		struct cursor body = get_section(&cursor);
		struct note note = { .type = type };

		if (!note_type_is_stored(type))
			continue;
		if (!get_fields(&body, &note, list))
			return false;
		sink_note(sink, &note);
	}
	return !cursor.failed;
}

static void flatten_shape(const struct shape *shape, uint64_t *fields)
{
#define PUT(type, name, largest, hashed) *fields++ = (uint64_t)shape->name;
	EACH_SHAPE_FIELD(PUT)
}

static bool is_at_most(uint64_t value, uint64_t largest)
{
	return value <= largest;
}

static bool unflatten_shape(const uint64_t *fields, struct shape *shape)
{
	bool valid = true;

#define GET(type, name, largest, hashed)       \
	valid &= is_at_most(*fields, largest); \
	shape->name = (type)(*fields++);
	EACH_SHAPE_FIELD(GET)
	return valid;
}

static void put_shapes(GByteArray *out, const struct batch *batch)
{
	uint8_t *start = begin_section(out, (size_t)batch->n_shapes * N_SHAPE_FIELDS * VARINT_MAX);
	uint64_t previous[N_SHAPE_FIELDS] = { 0 };
	uint8_t *at = start;

	for (uint32_t i = 0; i < batch->n_shapes; i++) {
		uint64_t fields[N_SHAPE_FIELDS];

		flatten_shape(&batch->shapes[i], fields);
		for (size_t j = 0; j < N_SHAPE_FIELDS; j++)
			at = put_varint(at, zigzag(fields[j] - previous[j]));
		memcpy(previous, fields, sizeof(fields));
	}
	end_section(out, start, at);
}

static bool get_shapes(struct cursor section, uint64_t n_fields, struct batch *batch)
{
	uint64_t fields[N_SHAPE_FIELDS] = { 0 };

	for (uint32_t i = 0; i < batch->n_shapes; i++) {
		for (size_t j = 0; j < n_fields && !section.failed; j++) {
			uint64_t difference = unzigzag(cursor_varint(&section));

			if (j < N_SHAPE_FIELDS)
				fields[j] += difference;
		}
		if (!unflatten_shape(fields, &batch->shapes[i]))
			return false;
	}
	return !section.failed;
}

/* One pass fills the three columns side by side, and then they are moved together. */
static void put_events(GByteArray *out, const struct batch *batch)
{
	g_autofree uint64_t *last_address = g_new0(uint64_t, batch->n_shapes);
	size_t room = sizeof(uint32_t) + (size_t)batch->n_events * VARINT_MAX;
	const struct event *end = batch->events + batch->n_events;
	uint8_t *start = begin_section(out, 3 * room);
	uint8_t *shapes = start;
	uint8_t *times = start + room;
	uint8_t *addresses = start + 2 * room;
	uint64_t time = 0;

	for (const struct event *next = batch->events; next < end; next++) {
		const struct event event = *next;

		shapes = put_varint(shapes, event.shape);
		times = put_varint(times, event.time - time);
		/* A site tends to get the object that it had last, or that one's neighbour. */
		addresses =
			put_varint(addresses, zigzag(event.address - last_address[event.shape]));
		time = event.time;
		last_address[event.shape] = event.address;
	}
	shapes = move_section(start - sizeof(uint32_t), start, shapes);
	times = move_section(shapes, start + room, times);
	addresses = move_section(times, start + 2 * room, addresses);
	g_byte_array_set_size(out, addresses - out->data);
}

void codec_put_batch(GByteArray *out, const struct batch *batch)
{
	append_varint(out, batch->cpu);
	append_varint(out, batch->n_events);
	append_varint(out, batch->n_shapes);
	append_varint(out, N_SHAPE_FIELDS);
	put_shapes(out, batch);
	put_events(out, batch);
}

static bool get_events(struct cursor *cursor, struct batch *batch)
{
	g_autofree uint64_t *last_address = g_new0(uint64_t, batch->n_shapes);
	struct cursor shapes = get_section(cursor);
	struct cursor times = get_section(cursor);
	struct cursor addresses = get_section(cursor);
	const struct event *end = batch->events + batch->n_events;
	const uint32_t n_shapes = batch->n_shapes;
	uint64_t time = 0;

	for (struct event *event = batch->events; event < end; event++) {
		uint64_t shape = cursor_small_varint(&shapes);

		if (shape >= n_shapes || __builtin_add_overflow(time, cursor_varint(&times), &time))
			return false;
		last_address[shape] += unzigzag(cursor_small_varint(&addresses));
		*event = (struct event){ time, last_address[shape], shape };
	}
	return !shapes.failed && !times.failed && !addresses.failed;
}

struct batch *codec_get_batch(struct cursor cursor)
{
	uint64_t cpu = cursor_varint(&cursor);
	uint64_t n_events = cursor_varint(&cursor);
	uint64_t n_shapes = cursor_varint(&cursor);
	uint64_t n_fields = cursor_varint(&cursor);
	struct cursor shapes = get_section(&cursor);
	struct batch *batch;

	if (cpu >= LIMIT_CPUS || n_events > MIN(LIMIT_BATCH_EVENTS, cursor_left(&cursor)) ||
	    !n_shapes || n_shapes > n_events)
		return NULL;
	batch = batch_new(cpu, n_shapes, n_events);
	if (get_shapes(shapes, n_fields, batch) && get_events(&cursor, batch))
		return batch;
	batch_free(batch);
	return NULL;
}
