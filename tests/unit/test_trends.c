/* SPDX-License-Identifier: MIT */
/* The leaks view and the timeline, on a minute whose every event has a known time. */
#include "expect.h"
#include "recording.h"

#define SECONDS 60
#define SIZE 64
#define LEAK_RATE 10
#define CACHED 3000
#define BURST 2000
#define STEP 1000

enum {
	CGROUP_STEP = CGROUP_DB + 1,
	CGROUP_BURST
};

static void happen(struct sink *sink, uint64_t cgroup, uint64_t second, uint64_t first,
		   unsigned int count, enum kmem_kind kind)
{
	const struct shape shape = { .site = TEXT,
				     .cgroup = cgroup,
				     .allocated = SIZE,
				     .kind = kind,
				     .type = kind == KMEM_FREE ? TYPE_KFREE : TYPE_KMALLOC };

	for (uint64_t i = first; i < first + count; i++)
		recording_event(sink, 0, START + second * SECOND + SECOND / 2,
				HEAP + (cgroup << 32) + i * SIZE, &shape);
}

/* /web leaks, /db fills a cache at once, /step jumps late, and /burst gives all back. */
static Report *report_on_the_minute(const struct view *view)
{
	struct draft draft = draft_begin();
	g_autoptr(GByteArray) capture = NULL;

	recording_define(draft.sink, "6.12.0");
	sink_note(draft.sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_STEP, 0, "/step"));
	sink_note(draft.sink, NOTE(NOTE_CGROUP, cgroup, CGROUP_BURST, 0, "/burst"));
	happen(draft.sink, CGROUP_DB, 0, 0, CACHED, KMEM_ALLOC);
	happen(draft.sink, CGROUP_BURST, 10, 0, BURST, KMEM_ALLOC);
	happen(draft.sink, CGROUP_BURST, 12, 0, BURST, KMEM_FREE);
	happen(draft.sink, CGROUP_STEP, 40, 0, STEP, KMEM_ALLOC);
	for (uint64_t second = 0; second < SECONDS; second++)
		happen(draft.sink, CGROUP_WEB, second, second * LEAK_RATE, LEAK_RATE, KMEM_ALLOC);
	sink_watermark(draft.sink, START + SECONDS * SECOND);
	capture = draft_finish(&draft);
	return report_of(report_open(capture->data, capture->len, 1, NULL, NULL), view, "cgroup",
			 NULL);
}

static struct cell cell_of(const Report *report, unsigned int row, const char *column)
{
	const struct table *table = document_table(report->document, "rows");

	return *table_row_cell(table->rows->pdata[row], table_find_column(table, column));
}

START_TEST(steady_growth_ranks_above_a_larger_cache_and_a_single_step)
{
	g_autoptr(Report) report = report_on_the_minute(&view_leaks);

	assert_rows(report, "cgroup,trend", "/web growing\n/db level\n/step stepped\n");
	ck_assert_double_eq_tol(cell_of(report, 0, "growth").real, LEAK_RATE * SIZE, 0.01);
	ck_assert_double_eq(cell_of(report, 1, "growth").real, 0);
}
END_TEST

START_TEST(objects_of_the_last_five_seconds_are_too_young_to_be_leaks)
{
	g_autoptr(Report) report = report_on_the_minute(&view_leaks);

	assert_rows(report, "cgroup,live,aged", "/web 600 550\n/db 3000 3000\n/step 1000 1000\n");
}
END_TEST

START_TEST(the_timeline_has_the_live_bytes_at_the_end_of_each_step)
{
	g_autoptr(Report) report = report_on_the_minute(&view_timeline);

	assert_rows(report, "cgroup", "/db\n/burst\n/step\n/web\n");
	for (uint64_t second = 0; second < SECONDS; second++) {
		const uint64_t objects[] = { CACHED, second == 10 || second == 11 ? BURST : 0,
					     second >= 40 ? STEP : 0, (second + 1) * LEAK_RATE };

		for (unsigned int row = 0; row < G_N_ELEMENTS(objects); row++)
			ck_assert_uint_eq(cell_of(report, row, "series").series[second],
					  objects[row] * SIZE);
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("trends");
	TCase *cases = tcase_create("a minute");

	tcase_add_test(cases, steady_growth_ranks_above_a_larger_cache_and_a_single_step);
	tcase_add_test(cases, objects_of_the_last_five_seconds_are_too_young_to_be_leaks);
	tcase_add_test(cases, the_timeline_has_the_live_bytes_at_the_end_of_each_step);
	suite_add_tcase(suite, cases);
	return suite;
}
