/* SPDX-License-Identifier: MIT */
/* Small captures that would take gigabytes. Check runs each test in a process of its own. */
#include <sys/resource.h>

#include "expect.h"
#include "recording.h"

static void assert_peak_below(long mebibytes)
{
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	ck_assert_int_lt(usage.ru_maxrss >> 10, mebibytes);
#endif
}

static struct draft begin(void)
{
	struct draft draft = draft_begin();

	recording_define(draft.sink, "6.12.0");
	return draft;
}

static Report *end(struct draft *draft, const char *sort, GError **error)
{
	g_autoptr(GByteArray) capture = draft_finish(draft);

	return report_new(capture->data, capture->len, sort, error);
}

static void assert_refused(struct draft *draft, const char *sort, const char *what)
{
	g_autoptr(GError) error = NULL;

	ck_assert_ptr_null(end(draft, sort, &error));
	assert_contains(error->message, what);
	assert_contains(error->message, "limit of");
	assert_peak_below(768);
}

/* A full batch of allocations, at rising addresses or all at one. */
static void add_batch(struct sink *sink, uint64_t number, uint32_t n_shapes, uint64_t step)
{
	struct batch *batch = batch_new(0, n_shapes, LIMIT_BATCH_EVENTS);

	for (uint32_t i = 0; i < n_shapes; i++)
		batch->shapes[i] = (struct shape){ .allocated = 64, .kind = KMEM_ALLOC };
	for (uint32_t i = 0; i < LIMIT_BATCH_EVENTS; i++)
		batch->events[i] = (struct event){ START + number,
						   HEAP + step * (number * LIMIT_BATCH_EVENTS + i),
						   n_shapes - 1 };
	sink_batch(sink, batch);
}

START_TEST(deep_stacks_of_long_names_are_refused)
{
	g_autofree char *name = g_strnfill(LIMIT_STRING, 'f');
	uint64_t frames[LIMIT_STACK_DEPTH];
	struct draft draft = begin();

	sink_note(draft.sink, NOTE(NOTE_SYMBOL, symbol, TEXT, 0, name, ""));
	for (size_t i = 0; i < LIMIT_STACK_DEPTH; i++)
		frames[i] = TEXT;
	for (uint32_t id = 1; id <= 200; id++) {
		frames[1] = TEXT + id;
		sink_note(draft.sink, NOTE(NOTE_STACK, stack, id, LIMIT_STACK_DEPTH, frames));
		recording_event(draft.sink, 0, START + id, HEAP + id,
				&(struct shape){ .site = TEXT, .stack = id, .kind = KMEM_ALLOC });
	}
	assert_refused(&draft, _i ? "stack" : "cgroup", "rows and call paths");
}
END_TEST

START_TEST(tens_of_millions_of_live_objects_are_refused)
{
	struct draft draft = begin();

	for (uint64_t number = 0; number < 600; number++) {
		add_batch(draft.sink, number, 1, 64);
		sink_watermark(draft.sink, START + number);
	}
	assert_refused(&draft, "cgroup", "live objects");
}
END_TEST

START_TEST(a_row_for_each_of_a_million_addresses_is_refused)
{
	struct draft draft = begin();

	for (uint64_t number = 0; number < 16; number++)
		add_batch(draft.sink, number, 1, 64);
	assert_refused(&draft, "ptr", "rows and call paths");
}
END_TEST

START_TEST(events_without_watermarks_stay_within_512_mebibytes)
{
	const uint64_t batches = 100;
	g_autoptr(Report) report = NULL;
	struct draft draft = begin();

	for (uint64_t number = 0; number < batches; number++)
		add_batch(draft.sink, number, LIMIT_BATCH_EVENTS, 0);
	report = end(&draft, "cgroup", NULL);
	ck_assert_uint_eq(document_figure(report->document, "allocs").number,
			  batches * LIMIT_BATCH_EVENTS);
	assert_peak_below(512);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("limits");
	TCase *cases = tcase_create("memory");

	tcase_add_loop_test(cases, deep_stacks_of_long_names_are_refused, 0, 2);
	tcase_add_test(cases, tens_of_millions_of_live_objects_are_refused);
	tcase_add_test(cases, a_row_for_each_of_a_million_addresses_is_refused);
	tcase_add_test(cases, events_without_watermarks_stay_within_512_mebibytes);
	suite_add_tcase(suite, cases);
	return suite;
}
