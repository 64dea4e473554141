/* SPDX-License-Identifier: MIT */
#include "capture/codec.h"
#include "expect.h"
#include "files.h"
#include "memory_sink.h"
#include "model/limits.h"
#include "recording.h"

/* Of every length, and often just below a power of two, or just below zero. */
static uint64_t any_number(GRand *random)
{
	uint64_t high = g_rand_int(random);
	uint64_t value = below(random, 4) ? high << 32 | g_rand_int(random) : UINT64_MAX;

	value >>= below(random, 64);
	return below(random, 4) ? value : ~value;
}

static char *any_text(GRand *random)
{
	char *text = g_strnfill(below(random, 20) ? below(random, 40) : LIMIT_STRING, ' ');

	for (char *at = text; *at; at++)
		*at = (char)(1 + below(random, 255));
	return text;
}

static struct note *any_note(GRand *random, enum note_type type)
{
	g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
	struct note note = { .type = type };
	uint64_t list[LIMIT_STACK_DEPTH];

	for (size_t i = 0; note_schema(type)[i]; i++) {
		if (note_schema(type)[i] == 'n') {
			note.fields[i].number = any_number(random);
		} else if (note_schema(type)[i] == 's') {
			g_ptr_array_add(texts, any_text(random));
			note.fields[i].text = texts->pdata[texts->len - 1];
		} else {
			size_t length = below(random, 5) ? below(random, 9) : LIMIT_STACK_DEPTH;

			for (size_t j = 0; j < length; j++)
				list[j] = any_number(random);
			note.fields[i - 1].number = length;
			note.fields[i].list = list;
		}
	}
	return note_copy(&note);
}

static void assert_same_note(const struct note *got, const struct note *put)
{
	ck_assert_int_eq(got->type, put->type);
	for (size_t i = 0; note_schema(put->type)[i]; i++) {
		if (note_schema(put->type)[i] == 'n')
			ck_assert_uint_eq(got->fields[i].number, put->fields[i].number);
		else if (note_schema(put->type)[i] == 's')
			ck_assert(g_str_equal(got->fields[i].text, put->fields[i].text));
		else if (put->fields[i - 1].number)
			ck_assert_mem_eq(got->fields[i].list, put->fields[i].list,
					 put->fields[i - 1].number * sizeof(uint64_t));
	}
}

static struct shape any_shape(GRand *random)
{
	struct shape shape;

	for (size_t offset = 0; offset < sizeof(shape); offset += sizeof(uint64_t))
		memcpy((char *)&shape + offset, &(uint64_t){ any_number(random) },
		       sizeof(uint64_t));
	shape.type = below(random, LIMIT_TYPES);
	shape.kind = KMEM_ALLOC + below(random, KMEM_OTHER);
	shape.context = below(random, CONTEXT_NMI + 1);
	shape.charge = below(random, KMEM_CHARGE_BY_GFP + 1);
	return shape;
}

static struct batch *any_batch(GRand *random)
{
	uint32_t n_events = below(random, 30) ? 1 + below(random, 300) : LIMIT_BATCH_EVENTS;
	uint32_t n_shapes = 1 + below(random, MIN(n_events, 500));
	struct batch *batch = batch_new(below(random, LIMIT_CPUS), n_shapes, n_events);
	uint64_t time = any_number(random) / 2;

	for (uint32_t i = 0; i < n_shapes; i++)
		batch->shapes[i] = any_shape(random);
	for (uint32_t i = 0; i < n_events; i++) {
		time += any_number(random) >> 20;
		batch->events[i] =
			(struct event){ time, any_number(random), below(random, n_shapes) };
	}
	return batch;
}

static void assert_same_batch(const struct batch *got, const struct batch *put)
{
	uint32_t same = 0;

	ck_assert_uint_eq(got->cpu, put->cpu);
	ck_assert_uint_eq(got->n_events, put->n_events);
	for (const struct event *a = got->events, *b = put->events; same < put->n_events;
	     a++, b++, same++)
		if (a->time != b->time || a->address != b->address ||
		    !shape_equal(&got->shapes[a->shape], &put->shapes[b->shape]))
			break;
	ck_assert_uint_eq(same, put->n_events);
}

static void read_back(const GByteArray *capture, MemorySink *first, MemorySink *second)
{
	g_autoptr(CaptureReader) reader =
		capture_reader_open(memory_file(capture->data, capture->len), "it", NULL);

	ck_assert_ptr_nonnull(reader);
	ck_assert(capture_reader_definitions(reader, &first->sink, NULL));
	ck_assert(capture_reader_events(reader, &second->sink, NULL));
}

START_TEST(notes_of_every_type_come_back_once_and_in_order)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GPtrArray) put = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(MemorySink) definitions = memory_sink_new();
	g_autoptr(MemorySink) changes = memory_sink_new();
	g_autoptr(GByteArray) capture = NULL;
	struct draft draft = draft_begin();

	for (unsigned int i = 0; i < 20 * 128; i++) {
		if (!note_type_is_stored(i % 128))
			continue;
		g_ptr_array_add(put, any_note(random, i % 128));
		sink_note(draft.sink, put->pdata[put->len - 1]);
		if (_i % 2 && !below(random, 50))
			sink_watermark(draft.sink, i);
	}
	capture = draft_finish(&draft);
	read_back(capture, definitions, changes);
	ck_assert_uint_ge(put->len, 20 * 23);
	ck_assert_uint_eq(definitions->notes->len + changes->notes->len, put->len);
	for (unsigned int i = 0; i < put->len; i++) {
		GPtrArray *got = (note_is_timed(put->pdata[i]) ? changes : definitions)->notes;

		assert_same_note(got->pdata[0], put->pdata[i]);
		g_ptr_array_remove_index(got, 0);
	}
}
END_TEST

START_TEST(batches_and_watermarks_come_back_unchanged)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GRand) again = g_rand_new_with_seed(_i);
	g_autoptr(MemorySink) definitions = memory_sink_new();
	g_autoptr(MemorySink) got = memory_sink_new();
	g_autoptr(GByteArray) capture = NULL;
	struct draft draft = draft_begin();
	const unsigned int count = 50;

	for (unsigned int i = 0; i < count; i++) {
		sink_batch(draft.sink, any_batch(random));
		sink_watermark(draft.sink, any_number(random));
	}
	capture = draft_finish(&draft);
	read_back(capture, definitions, got);
	ck_assert_uint_eq(got->notes->len, 0);
	ck_assert_uint_eq(got->batches->len, count);
	ck_assert_uint_eq(got->watermarks->len, count);
	for (unsigned int i = 0; i < count; i++) {
		struct batch *put = any_batch(again);

		assert_same_batch(got->batches->pdata[i], put);
		ck_assert_uint_eq(g_array_index(got->watermarks, uint64_t, i), any_number(again));
		batch_free(put);
	}
}
END_TEST

START_TEST(unknown_note_types_and_extra_fields_are_skipped)
{
	/* A type, a length, and the fields. */
	static const char notes[] = "\x3f\3\0\0\0new"
				    "\xff\x7f\0\0\0\0"
				    "\7\x08\0\0\0\5filp\0\1\2"
				    "\7\1\0\0\0\6";
	g_autoptr(MemorySink) got = memory_sink_new();

	ck_assert(codec_get_notes(cursor_over(notes, sizeof(notes) - 1), &got->sink));
	ck_assert_uint_eq(got->notes->len, 2);
	assert_same_note(got->notes->pdata[0], NOTE(NOTE_LABEL, label, 5, "filp"));
	assert_same_note(got->notes->pdata[1], NOTE(NOTE_LABEL, label, 6, ""));
}
END_TEST

START_TEST(extra_shape_fields_and_columns_are_skipped)
{
	/* CPU 3, two events, two shapes of 22 fields; then each column after its length. */
	static const char chunk[] = "\3\2\2\x16"
				    "\x2c\0\0\0"
				    "\0\2\0\0\x20\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x55\x55"
				    "\2\2\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x55\x55"
				    "\2\0\0\0\0\1"
				    "\2\0\0\0\x64\5"
				    "\2\0\0\0\x40\x40"
				    "\3\0\0\0new";
	struct shape shapes[] = { { .site = 16, .kind = KMEM_ALLOC },
				  { .site = 15, .type = 1, .kind = KMEM_FREE } };
	struct event events[] = { { 100, 32, 0 }, { 105, 32, 1 } };
	struct batch *got = codec_get_batch(cursor_over(chunk, sizeof(chunk) - 1));

	ck_assert_ptr_nonnull(got);
	assert_same_batch(got, &(struct batch){ 3, 2, 2, shapes, events });
	batch_free(got);
}
END_TEST

START_TEST(unknown_chunk_types_are_skipped_without_a_warning)
{
	g_autoptr(GByteArray) capture = capture_begin(CAPTURE_VERSION);
	g_autoptr(MemorySink) got = memory_sink_new();
	uint64_t time = htole64(42);

	capture_add_chunk(capture, (struct chunk_header){ 999, 0, 0 }, "new", 3);
	capture_add_chunk(capture, (struct chunk_header){ 77, CHUNK_COMPRESSED, 1 }, "new", 3);
	capture_add_chunk(capture, (struct chunk_header){ CHUNK_WATERMARK, 0, 2 }, &time, 8);
	capture_add_chunk(capture, (struct chunk_header){ CHUNK_END, 0, 3 }, &(uint64_t){ 0 }, 8);
	read_back(capture, got, got);
	ck_assert_uint_eq(got->notes->len, 0);
	ck_assert_uint_eq(g_array_index(got->watermarks, uint64_t, 0), 42);
}
END_TEST

START_TEST(the_writer_cuts_a_string_that_the_reader_would_refuse)
{
	g_autofree char *text = g_strnfill(LIMIT_STRING + 1, 'x');
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autoptr(MemorySink) got = memory_sink_new();

	codec_put_note(bytes, NOTE(NOTE_LABEL, label, 1, text));
	ck_assert(codec_get_notes(cursor_over(bytes->data, bytes->len), &got->sink));
	assert_same_note(got->notes->pdata[0], NOTE(NOTE_LABEL, label, 1, text + 1));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("capture");
	TCase *cases = tcase_create("format");

	tcase_add_loop_test(cases, notes_of_every_type_come_back_once_and_in_order, 0, 8);
	tcase_add_loop_test(cases, batches_and_watermarks_come_back_unchanged, 0, 8);
	tcase_add_test(cases, unknown_note_types_and_extra_fields_are_skipped);
	tcase_add_test(cases, extra_shape_fields_and_columns_are_skipped);
	tcase_add_test(cases, unknown_chunk_types_are_skipped_without_a_warning);
	tcase_add_test(cases, the_writer_cuts_a_string_that_the_reader_would_refuse);
	suite_add_tcase(suite, cases);
	return suite;
}
