/* SPDX-License-Identifier: MIT */
#include "capture/codec.h"
#include "expect.h"
#include "files.h"
#include "model/limits.h"
#include "recording.h"

#define SORT "container,comm,utsns,callsite,cache"
#define COLUMNS SORT ",allocs,bytes_alloc,frees,live_bytes,lifetime"
/* recording_sample() has four batches: two of eight allocations, and two of four frees. */
#define RECORDS 24
#define LARGEST_BATCH 8

static GByteArray *sample;
static char *true_rows;

static char *rows_of(const Report *report)
{
	return table_text(document_table(report->document, "rows"), COLUMNS);
}

static uint64_t records_of(const Report *report)
{
	return document_figure(report->document, "records").number;
}

static void make_sample(void)
{
	g_autoptr(Report) report = NULL;

	sample = recording_sample_capture("tenant");
	report = report_new(sample->data, sample->len, SORT, NULL);
	assert_summary(report, "complete,records,allocs,frees", "1 24 12 6");
	true_rows = rows_of(report);
}

static void free_sample(void)
{
	g_byte_array_unref(sample);
	g_free(true_rows);
}

START_TEST(a_cut_at_any_byte_is_reported_and_keeps_what_came_before)
{
	uint64_t records = 0;

	for (unsigned int size = 0; size < sample->len; size++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(Report) report = report_new(sample->data, size, SORT, &error);

		if (size < CAPTURE_HEADER_SIZE) {
			ck_assert_msg(!report && error, "%u bytes pass for a capture", size);
			continue;
		}
		ck_assert_msg(report && !is_complete(report), "a cut at %u", size);
		ck_assert(warns_of(report, "cut short") || warns_of(report, "damaged"));
		ck_assert_uint_ge(records_of(report), records);
		records = records_of(report);
	}
	ck_assert_uint_eq(records, RECORDS);
}
END_TEST

START_TEST(any_changed_byte_is_reported_and_costs_one_chunk_at_most)
{
	static const uint8_t masks[] = { 0x01, 0xff };

	for (unsigned int at = 0; at < sample->len; at++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(Report) report = NULL;
		g_autofree char *rows = NULL;

		sample->data[at] ^= masks[_i];
		report = report_new(sample->data, sample->len, SORT, &error);
		sample->data[at] ^= masks[_i];
		if (!report) {
			ck_assert_msg(error && at < CAPTURE_HEADER_SIZE, "byte %u ruins all", at);
			continue;
		}
		ck_assert_msg(!is_complete(report), "byte %u changes silently", at);
		ck_assert(warns_of(report, "damaged"));
		ck_assert_uint_ge(records_of(report), RECORDS - LARGEST_BATCH);
		/* Definitions are there twice, so only the loss of events shows. */
		rows = rows_of(report);
		ck_assert_msg(records_of(report) < RECORDS || g_str_equal(rows, true_rows),
			      "byte %u changes the rows", at);
	}
}
END_TEST

static unsigned int chunk_size(unsigned int offset)
{
	struct chunk_header header;

	ck_assert(format_get_chunk_header(sample->data + offset, &header));
	return CHUNK_HEADER_SIZE + header.stored_size;
}

/* Reports on the sample up to @stop, then @gap zeroes, and then the sample from @resume on. */
static Report *splice_sample(unsigned int stop, unsigned int gap, unsigned int resume)
{
	g_autoptr(GByteArray) bytes = g_byte_array_append(g_byte_array_new(), sample->data, stop);

	while (gap--)
		put_integer(bytes, 0, 1);
	g_byte_array_append(bytes, sample->data + resume, sample->len - resume);
	return report_new(bytes->data, bytes->len, SORT, NULL);
}

START_TEST(a_missing_chunk_is_noticed_and_a_repeated_one_counts_once)
{
	for (unsigned int at = CAPTURE_HEADER_SIZE; at < sample->len; at += chunk_size(at)) {
		g_autoptr(Report) without = splice_sample(at, 0, at + chunk_size(at));
		g_autoptr(Report) twice = splice_sample(at + chunk_size(at), 0, at);

		ck_assert(!is_complete(without));
		assert_rows(twice, COLUMNS, true_rows);
	}
}
END_TEST

START_TEST(the_next_chunk_is_found_after_a_hole_of_any_size)
{
	/* The reader searches 64 KiB at a time, so a header may straddle two of its steps. */
	for (unsigned int gap = 65536 - 40; gap < 65536 + 8; gap++) {
		g_autoptr(Report) report =
			splice_sample(CAPTURE_HEADER_SIZE, gap, CAPTURE_HEADER_SIZE);
		g_autofree char *missing = g_strdup_printf(" %u of ", gap);

		assert_rows(report, COLUMNS, true_rows);
		ck_assert(warns_of(report, missing));
	}
}
END_TEST

START_TEST(a_damaged_batch_among_large_ones_costs_its_events_and_no_others)
{
	enum {
		BATCHES = 40,
		EVENTS = 5000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct draft draft = draft_begin();
	g_autoptr(GByteArray) capture = NULL;
	g_autoptr(Report) report = NULL;
	uint64_t time = START;

	recording_define(draft.sink, "6.12.0");
	for (uint32_t i = 0; i < BATCHES; i++) {
		struct batch *batch = batch_new(i % 3, 1, EVENTS);

		batch->shapes->kind = KMEM_ALLOC;
		for (uint32_t j = 0; j < EVENTS; j++, time += 1 + below(random, 1000))
			batch->events[j] = (struct event){ time, time };
		sink_batch(draft.sink, batch);
		sink_watermark(draft.sink, time - 1);
	}
	capture = draft_finish(&draft);
	capture->data[capture->len / 3] ^= 1;
	report = report_new(capture->data, capture->len, SORT, NULL);
	assert_summary(report, "complete,records,allocs,late", "0 195000 195000 0");
	ck_assert(warns_of(report, "5000 of the capture's 200000 events are missing"));
}
END_TEST

START_TEST(an_undefined_id_counts_as_damage)
{
	const struct shape shapes[] = { { .type = 99, .kind = KMEM_ALLOC },
					{ .label = 99, .kind = KMEM_ALLOC },
					{ .stack = 99, .kind = KMEM_ALLOC } };
	struct draft draft = draft_begin();
	g_autoptr(GByteArray) capture = NULL;
	g_autoptr(Report) report = NULL;

	recording_define(draft.sink, "6.12.0");
	recording_event(draft.sink, 0, START, HEAP, &shapes[_i]);
	capture = draft_finish(&draft);
	report = report_new(capture->data, capture->len, SORT, NULL);
	ck_assert(!is_complete(report));
	ck_assert(warns_of(report, "does not define"));
}
END_TEST

/* Takes @capture. */
static void assert_refused(GByteArray *capture, const char *cause)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Report) report = report_new(capture->data, capture->len, SORT, &error);

	g_byte_array_unref(capture);
	ck_assert_msg(!report, "the capture is not refused");
	assert_contains(error->message, cause);
}

/* Takes @contents. */
static GByteArray *capture_of(enum chunk_type type, GByteArray *contents, unsigned int copies)
{
	GByteArray *capture = capture_begin(CAPTURE_VERSION);

	for (uint32_t i = 0; i < copies; i++)
		capture_add_chunk(capture, (struct chunk_header){ type, CHUNK_COMPRESSED, i, i },
				  contents->data, contents->len);
	g_byte_array_unref(contents);
	return capture;
}

START_TEST(a_newer_version_is_refused_by_name)
{
	assert_refused(capture_begin(77), "version 77");
}
END_TEST

START_TEST(a_chunk_over_the_limit_is_refused)
{
	const struct chunk_header headers[] = {
		{ CHUNK_EVENTS, .stored_size = UINT32_MAX },
		{ CHUNK_DEFINITIONS, CHUNK_COMPRESSED, .size = LIMIT_CHUNK_BYTES + 1 },
	};
	GByteArray *capture = capture_begin(CAPTURE_VERSION);
	uint8_t header[CHUNK_HEADER_SIZE];

	format_put_chunk_header(header, &headers[_i]);
	assert_refused(g_byte_array_append(capture, header, sizeof(header)), "limit");
}
END_TEST

START_TEST(a_stack_over_the_limit_is_refused)
{
	static const uint64_t frames[LIMIT_STACK_DEPTH + 1];
	GByteArray *notes = g_byte_array_new();

	codec_put_note(notes, NOTE(NOTE_STACK, stack, 1, G_N_ELEMENTS(frames), frames));
	assert_refused(capture_of(CHUNK_DEFINITIONS, notes, 1), "limit");
}
END_TEST

START_TEST(a_string_over_the_limit_is_refused)
{
	g_autofree char *text = g_strnfill(LIMIT_STRING + 1, 'x');
	GByteArray *notes = g_byte_array_new();

	put_integer(notes, NOTE_SELECTION, 1);
	put_integer(notes, LIMIT_STRING + 2, 4);
	g_byte_array_append(notes, (uint8_t *)text, LIMIT_STRING + 2);
	assert_refused(capture_of(CHUNK_DEFINITIONS, notes, 1), "limit");
}
END_TEST

START_TEST(a_batch_over_a_limit_is_refused)
{
	struct batch *batch =
		_i ? batch_new(LIMIT_CPUS, 1, 1) : batch_new(0, 1, LIMIT_BATCH_EVENTS + 1);
	GByteArray *contents = g_byte_array_new();

	memset(batch->events, 0, batch->n_events * sizeof(*batch->events));
	codec_put_batch(contents, batch);
	batch_free(batch);
	assert_refused(capture_of(CHUNK_EVENTS, contents, 1), "limit");
}
END_TEST

START_TEST(definitions_that_unpack_without_end_are_refused)
{
	g_autofree char *text = g_strnfill(LIMIT_STRING, 'x');
	GByteArray *notes = g_byte_array_new();

	for (int i = 0; i < 1000; i++)
		codec_put_note(notes, NOTE(NOTE_LABEL, label, 1, text));
	assert_refused(capture_of(CHUNK_DEFINITIONS, notes, 40), "times its size");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("damage");
	TCase *damage = tcase_create("damage");
	TCase *limits = tcase_create("limits");

	tcase_add_checked_fixture(damage, make_sample, free_sample);
	tcase_add_test(damage, a_cut_at_any_byte_is_reported_and_keeps_what_came_before);
	tcase_add_loop_test(damage, any_changed_byte_is_reported_and_costs_one_chunk_at_most, 0, 2);
	tcase_add_test(damage, a_missing_chunk_is_noticed_and_a_repeated_one_counts_once);
	tcase_add_test(damage, the_next_chunk_is_found_after_a_hole_of_any_size);
	tcase_add_test(damage, a_damaged_batch_among_large_ones_costs_its_events_and_no_others);
	tcase_add_loop_test(damage, an_undefined_id_counts_as_damage, 0, 3);
	tcase_add_test(limits, a_newer_version_is_refused_by_name);
	tcase_add_loop_test(limits, a_chunk_over_the_limit_is_refused, 0, 2);
	tcase_add_test(limits, a_stack_over_the_limit_is_refused);
	tcase_add_test(limits, a_string_over_the_limit_is_refused);
	tcase_add_loop_test(limits, a_batch_over_a_limit_is_refused, 0, 2);
	tcase_add_test(limits, definitions_that_unpack_without_end_are_refused);
	suite_add_tcase(suite, damage);
	suite_add_tcase(suite, limits);
	return suite;
}
