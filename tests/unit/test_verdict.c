/* SPDX-License-Identifier: MIT */
/* The overview's first sentence claims no more than its figures show. */
#include "expect.h"
#include "story.h"

/* The first snapshot is empty. */
static Story begin(void)
{
	Story story = story_begin(RECORDING_PAYERS | RECORDING_FREES_HOOKED);

	story_end_snapshot(&story, 0, true);
	return story;
}

static void assert_verdict(Story *story, const char *expected)
{
	g_autoptr(Report) report = NULL;

	story_end_snapshot(story, 1, true);
	report = report_of(story_open(story, NULL), &view_overview, "container", NULL);
	assert_contains(document_figure(report->document, "verdict").text, expected);
}

/* In MiB, of the 90 that cannot be dropped under a limit of 100. */
static const struct {
	uint64_t kernel, anon, shmem;
	const char *expected;
} limits[] = {
	{ 80, 10, 0, "90% of its limit, most of it kernel memory" },
	{ 32, 30, 28, "the largest part of it kernel memory" },
	{ 2, 88, 0, "not with kernel memory: 88.0 MiB is anonymous memory" },
	{ 2, 1, 0, "not with kernel memory: 87.0 MiB is other memory" },
};

START_TEST(a_full_limit_is_put_down_to_the_kernel_only_if_that_fills_it)
{
	Story story = begin();

	story_hold(&story, 1, CGROUP_WEB, PAYER_CGROUP, "slab", KIB);
	sink_note(story.draft.sink, NOTE(NOTE_LIMIT, limit, 1, CGROUP_WEB, PAYER_CGROUP, 100 * MIB,
					 90 * MIB, 90 * MIB, limits[_i].kernel * MIB,
					 limits[_i].anon * MIB, limits[_i].shmem * MIB));
	assert_verdict(&story, limits[_i].expected);
}
END_TEST

/* In MiB, of a limit of 16. A kill with neither figure has no known cause. */
static const struct {
	struct {
		uint64_t cgroup, kernel, anon;
	} kills[2];
	const char *expected;
} nights[] = {
	{ { { CGROUP_WEB, 15, 0 }, { CGROUP_DB, 0, 15 } }, "/web was OOM-killed because of" },
	{ { { CGROUP_WEB, 15, 0 }, { CGROUP_DB, 0, 0 } }, "/web was OOM-killed because of" },
	{ { { CGROUP_WEB, 0, 0 }, { CGROUP_DB, 0, 15 } }, "/web was OOM-killed. " },
	{ { { CGROUP_WEB, 0, 0 }, { CGROUP_DB, 0, 0 } }, "/db was OOM-killed. " },
	{ { { CGROUP_WEB, 0, 15 }, { CGROUP_WEB, 0, 0 } }, "/web was OOM-killed, but not" },
};

START_TEST(the_kill_that_kernel_memory_may_have_caused_comes_first)
{
	Story story = begin();

	for (uint64_t i = 0; i < G_N_ELEMENTS(nights[_i].kills); i++)
		sink_note(story.draft.sink,
			  NOTE(NOTE_OOM_KILL, oom_kill, START + (1 + 9 * i) * SECOND, 77 + i,
			       nights[_i].kills[i].cgroup, 16 * MIB,
			       nights[_i].kills[i].kernel * MIB,
			       .anon_bytes = nights[_i].kills[i].anon * MIB));
	assert_verdict(&story, nights[_i].expected);
}
END_TEST

START_TEST(a_container_grew_the_most_only_if_no_row_grew_more)
{
	Story story = begin();

	story_hold(&story, 1, CGROUP_WEB, PAYER_CGROUP, "percpu", 2 * MIB);
	story_hold(&story, 1, 0, PAYER_NOBODY, "pages", _i ? 3 * MIB : MIB);
	assert_verdict(&story, _i ? "/web grew the most of the containers, by 2.0 MiB" :
				    "/web grew the most, by 2.0 MiB");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("verdict");
	TCase *cases = tcase_create("verdict");

	tcase_add_loop_test(cases, a_full_limit_is_put_down_to_the_kernel_only_if_that_fills_it, 0,
			    G_N_ELEMENTS(limits));
	tcase_add_loop_test(cases, the_kill_that_kernel_memory_may_have_caused_comes_first, 0,
			    G_N_ELEMENTS(nights));
	tcase_add_loop_test(cases, a_container_grew_the_most_only_if_no_row_grew_more, 0, 2);
	suite_add_tcase(suite, cases);
	return suite;
}
