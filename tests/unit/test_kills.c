/* SPDX-License-Identifier: MIT */
/* How OOM kills are counted, dated and announced. */
#include "expect.h"
#include "ledger/oom_kills.h"
#include "story.h"

#define DAY INT64_C(86400)
#define CRASH_LOOP 5000

static void kill_in_db(struct sink *sink, double second, uint64_t pid)
{
	sink_note(sink, NOTE(NOTE_OOM_KILL, oom_kill, START + (uint64_t)(second * SECOND), pid,
			     CGROUP_DB, 16 * MIB, 12 * MIB, "worker", "/db", "/db"));
}

static Report *report_on(Story *story, const char *time, GError **error)
{
	g_autoptr(ReportJob) job = NULL;

	story_allocate(story, (struct allocation){ 1, CGROUP_DB, "load_msg", 1 });
	job = story_open(story, NULL);
	ck_assert(time_range_parse(&job->range, time, NULL, NULL));
	return report_of(g_steal_pointer(&job), &view_overview, "container", error);
}

/* The caller frees it. */
static char *screen_of(Story *story)
{
	g_autoptr(Report) report = report_on(story, NULL, NULL);

	return g_string_free(report_print(report->job,
					  (struct view_options){ .command = "kmem report" },
					  "table", &(struct style){ 0 }),
			     FALSE);
}

START_TEST(a_report_has_every_kill_of_a_crash_loop)
{
	Story story = story_begin(0);
	g_autoptr(Report) report = NULL;
	g_autofree char *pids = NULL;

	for (unsigned int i = 1; i <= CRASH_LOOP; i++)
		kill_in_db(story.draft.sink, i / 100.0, i);
	report = report_on(&story, NULL, NULL);
	assert_summary(report, "oom_kills", G_STRINGIFY(CRASH_LOOP));
	pids = table_text(document_table(report->document, "oom_kills"), "pid");
	ck_assert(g_str_has_suffix(pids, "\n" G_STRINGIFY(CRASH_LOOP) "\n"));
}
END_TEST

START_TEST(folding_keeps_each_cgroups_count_and_its_last_kill)
{
	struct catalog *catalog = catalog_new();
	const struct note *const *kills;

	catalog_apply(catalog, NOTE(NOTE_CGROUP, cgroup, CGROUP_WEB, 0, "/web"));
	catalog_apply(catalog, NOTE(NOTE_CGROUP, cgroup, CGROUP_DB, 0, "/db"));
	for (unsigned int i = 1; i <= CRASH_LOOP; i++) {
		catalog_apply(catalog, NOTE(NOTE_OOM_KILL, oom_kill, START + i, i,
					    i == 1 ? CGROUP_WEB : CGROUP_DB));
		if (i % 1000 == 0)
			oom_kills_fold(catalog, 10);
	}
	kills = (const struct note *const *)catalog->oom_kills->pdata;
	ck_assert_uint_eq(catalog->oom_kills->len, 2);
	ck_assert_uint_eq(kills[0]->oom_kill.earlier, 0);
	ck_assert_uint_eq(kills[1]->oom_kill.pid, CRASH_LOOP);
	ck_assert_uint_eq(kills[1]->oom_kill.earlier, CRASH_LOOP - 2);
	catalog_free(catalog);
}
END_TEST

START_TEST(the_victims_of_a_group_kill_are_one_finding)
{
	Story story = story_begin(0);
	g_autofree char *screen = NULL;

	for (unsigned int i = 0; i < 4; i++)
		kill_in_db(story.draft.sink, 10 + i / 1000.0, 70 + i);
	screen = screen_of(&story);
	assert_contains(screen, "worker, pid 70, and 3 more tasks, at a limit of 16.0 MiB");
	ck_assert_ptr_eq(strstr(screen, "OOM kill in"), g_strrstr(screen, "OOM kill in"));
}
END_TEST

START_TEST(kills_have_the_date_and_time_that_the_clock_showed)
{
	Story story = story_begin(0);
	g_autofree char *screen = NULL;

	kill_in_db(story.draft.sink, 10, 1);
	story_set_clock(&story, 15, 2 * DAY + 600, 0);
	kill_in_db(story.draft.sink, 20, 2);
	screen = screen_of(&story);
	assert_contains(screen, "(2023-11-14 23:59:40, 10.0 s in)");
	assert_contains(screen, "(2023-11-17 00:09:50, 20.0 s in)");
}
END_TEST

START_TEST(a_time_that_the_clock_showed_twice_is_refused)
{
	static const struct {
		int64_t step;
		const char *words;
	} cases[] = {
		{ DAY - 20, "on 2023-11-14, and again on 2023-11-15" },
		{ -20, "was set back" },
	};
	Story story = story_begin(0);
	g_autoptr(GError) error = NULL;

	story_set_clock(&story, 20, cases[_i].step, 0);
	ck_assert_ptr_null(report_on(&story, "23:59:40", &error));
	assert_contains(error->message, cases[_i].words);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("kills");
	TCase *cases = tcase_create("kills");

	tcase_add_test(cases, a_report_has_every_kill_of_a_crash_loop);
	tcase_add_test(cases, folding_keeps_each_cgroups_count_and_its_last_kill);
	tcase_add_test(cases, the_victims_of_a_group_kill_are_one_finding);
	tcase_add_test(cases, kills_have_the_date_and_time_that_the_clock_showed);
	tcase_add_loop_test(cases, a_time_that_the_clock_showed_twice_is_refused, 0, 2);
	suite_add_tcase(suite, cases);
	return suite;
}
