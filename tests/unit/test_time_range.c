/* SPDX-License-Identifier: MIT */
/* --time and --at, on a minute that runs across midnight. */
#include <stdlib.h>

#include "expect.h"
#include "story.h"

#define LOG_AT_START (200 * SECOND)

/*
 * /web gains an object each second. /db holds 500 from 10 s to 20 s, and is killed at 19 s.
 * /jobs/one is killed at 30 s.
 */
static Report *report_at(const char *time, const char *at, const char *filter, GError **error)
{
	Story story = story_begin(RECORDING_FREES_HOOKED);
	uint64_t first =
		story_allocate(&story, (struct allocation){ 10, CGROUP_DB, "load_msg", 500 });
	g_autoptr(ReportJob) job = NULL;

	story_set_clock(&story, 0, 0, LOG_AT_START);
	story_touch(&story, TYPE_KFREE, 20, CGROUP_DB, first, 500);
	for (int second = 0; second < STORY_SECONDS; second++)
		story_allocate(&story, (struct allocation){ second + 0.5, CGROUP_WEB, "leak", 1 });
	story_allocate(&story, (struct allocation){ 25, CGROUP_JOB, "load_msg", 7 });
	sink_note(story.draft.sink,
		  NOTE(NOTE_OOM_KILL, oom_kill, START + 30 * SECOND, 2, CGROUP_JOB));
	sink_note(story.draft.sink,
		  NOTE(NOTE_OOM_KILL, oom_kill, START + 19 * SECOND, 1, CGROUP_DB));
	job = story_open(&story, NULL);
	if (!time_range_parse(&job->range, time, at, error) ||
	    !query_parse_filters(job->query, (char *[]){ (char *)filter, NULL }, error))
		return NULL;
	return report_of(g_steal_pointer(&job), &view_rows, "container,live", error);
}

static void assert_live(const char *time, const char *at, const char *filter, const char *expected)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Report) report = report_at(time, at, filter, &error);
	g_autofree char *rows = NULL;

	ck_assert_msg(report, "%s: %s", time, error->message);
	rows = table_text(document_table(report->document, "rows"), "container,live");
	ck_assert_msg(g_str_equal(rows, expected), "%s: %s", time, rows);
}

static void assert_refused(const char *time, const char *at, const char *filter, const char *words)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(Report) report = report_at(time, at, filter, &error);

	ck_assert_msg(!report, "%s was taken", time);
	assert_contains(error->message, words);
}

START_TEST(at_oom_ends_at_the_first_kill_among_the_selected_rows)
{
	assert_live(NULL, "oom", NULL, "/db 500\n/web 19\n");
	assert_live(NULL, "OOM", "container!=/db", "/web 30\n/jobs/one 7\n");
	assert_live("21,", "oom", NULL, "/web 9\n/jobs/one 7\n");
	assert_refused(NULL, "oom", "container=/web", "no OOM kill");
	/* The kill is at 23:59:49.25, which a log gives to the second. */
	assert_live("23:59:49", NULL, NULL, "/db 500\n/web 19\n");
	assert_live("[  218.998297]", NULL, NULL, "/db 500\n/web 19\n");
	assert_live("00:00:00", NULL, "container=/web", "/web 30\n");
}
END_TEST

START_TEST(at_peak_ends_where_the_selected_rows_were_highest)
{
	assert_live(NULL, "peak", NULL, "/db 500\n/web 20\n");
	assert_live(NULL, "peak", "function=leak", "/web 60\n");
	assert_refused(NULL, "peak", "function=none", "function=none matches nothing");
	assert_refused(NULL, "peak", "function!=*", "no peak");
	assert_refused(NULL, "top", NULL, "oom|peak");
}
END_TEST

START_TEST(a_time_of_day_is_read_as_logs_write_it)
{
	static const char *const times[] = {
		"00:00:10",
		" 0:00:10.000 ",
		"00:00:10+01:00",
		"23:00:10Z",
		"23:00:10 UTC",
		"2023-11-15T00:00:10",
		"2023-11-14T23:00:10.000000Z",
		"2023-11-14T18:00:10-0500",
		"2023-11-15 00:00:10",
		"2023/11/15 00:00:10",
		"Nov 15 00:00:10",
		"[Wed Nov 15 00:00:10 2023]",
		"Tue 2023-11-14 23:00:10 UTC",
		"E1115 00:00:10.000123",
		"Wed 2023-11-15 00:00:10 CET",
		"2023-11-15T00:00:10,000000+01:00",
		"2023-11-15 00:00:10,123",
		"Wed Nov 15 00:00:10 CET 2023",
		"Wed Nov 15 12:00:10 AM CET 2023",
		"Wed 15 Nov 2023 12:00:10 AM CET",
		"Wed, 15 Nov 2023 00:00:10 +0100",
		"Wed Nov 15 08:00:10 JST 2023", /* the reader's own zone */
		"[  239.750000]",
	};

	setenv("TZ", "JST-9", true);
	for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
		g_autofree char *from = g_strconcat(times[i], ",", NULL);

		/* That is 39.75 s in. */
		assert_live(times[i], NULL, "function=leak", "/web 40\n");
		assert_live(from, NULL, "function=leak", "/web 20\n");
	}
}
END_TEST

START_TEST(a_span_may_cross_midnight_and_mix_its_forms)
{
	assert_live("23:59:55,00:00:05", NULL, "function=leak", "/web 10\n");
	assert_live("23:50,00:00", NULL, "function=leak", "/web 30\n");
	assert_live("20,00:00", NULL, "function=leak", "/web 10\n");
	assert_live(",00:00:10.8", NULL, "function=leak", "/web 41\n");
}
END_TEST

START_TEST(a_time_that_is_none_or_lies_outside_is_refused_with_the_recordings_own)
{
	setenv("TZ", "JST-9", true);
	assert_refused("08:00:10", NULL, NULL, "no part");
	assert_refused("00:00:10 IST", NULL, NULL, "the zone of neither");
	assert_refused("00:00:10,30", NULL, NULL, "a fraction of a second, or in a STOP");
	assert_refused("[  999.0]", NULL, NULL, "no part");
	assert_refused("25:00:00", NULL, NULL, "no time of day");
	assert_refused("00:00:10 or so", NULL, NULL, "no time of day");
	assert_refused("03:00:00", NULL, NULL, "no part");
	assert_refused("2023-02-30 00:00:10", NULL, NULL, "no such day");
	assert_refused("03:00,04:00", NULL, NULL,
		       "from 2023-11-14 23:59:30 +01:00 to 2023-11-15 00:00:30");
	assert_refused("00:00:10,00:00:05", NULL, NULL, "in order");
	assert_refused("2023-11-14 00:00:10", NULL, NULL, "no part");
	assert_refused("10", NULL, NULL, "no span");
}
END_TEST

/* /db's objects are from a window that ends at 20 s. The next, from 40 s on, has /web's. */
START_TEST(what_is_live_is_of_the_last_window_of_sampling)
{
	static const char *const spans[] = { NULL, "0,30" };
	static const char *const expected[] = { "/web 7\n/db 0\n", "/db 500\n" };
	Story story = story_begin(RECORDING_FREES_HOOKED | RECORDING_SAMPLED);
	g_autoptr(Report) report = NULL;
	ReportJob *job;

	story_allocate(&story, (struct allocation){ 10, CGROUP_DB, "load_msg", 500 });
	sink_note(story.draft.sink, NOTE(NOTE_RESUMED, resumed, START + 40 * SECOND));
	story_allocate(&story, (struct allocation){ 45, CGROUP_WEB, "leak", 7 });
	job = story_open(&story, NULL);
	ck_assert(time_range_parse(&job->range, spans[_i], NULL, NULL));
	report = report_of(job, &view_rows, "container,live", NULL);
	assert_rows(report, "container,live", expected[_i]);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("time_range");
	TCase *cases = tcase_create("time_range");

	tcase_add_test(cases, at_oom_ends_at_the_first_kill_among_the_selected_rows);
	tcase_add_test(cases, at_peak_ends_where_the_selected_rows_were_highest);
	tcase_add_test(cases, a_time_of_day_is_read_as_logs_write_it);
	tcase_add_test(cases, a_span_may_cross_midnight_and_mix_its_forms);
	tcase_add_test(cases,
		       a_time_that_is_none_or_lies_outside_is_refused_with_the_recordings_own);
	tcase_add_loop_test(cases, what_is_live_is_of_the_last_window_of_sampling, 0, 2);
	suite_add_tcase(suite, cases);
	return suite;
}
