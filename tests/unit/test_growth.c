/* SPDX-License-Identifier: MIT */
/* The overview of a recording: who has grown by how much, and in which order they come. */
#include "expect.h"
#include "story.h"

#define SEES_ALL (RECORDING_PAYERS | RECORDING_FREES_HOOKED)
#define GROWTH "container,growth_bytes,explained_bytes"
/* With the pointer to its owner, a charged object of this size costs 1 KiB. */
#define CHARGED .gfp = GFP_ACCOUNT, .bytes = KIB - 8

/* The first snapshot is empty, and the last has what follows. */
static Story begin(uint64_t flags)
{
	Story story = story_begin(flags);

	story_end_snapshot(&story, 0, true);
	return story;
}

static void gains(const Story *story, uint64_t cgroup, const char *kind, uint64_t bytes)
{
	story_hold(story, 1, cgroup, cgroup ? PAYER_CGROUP : PAYER_NOBODY, kind, bytes);
}

static Report *end_with(Story *story, const struct view *view, const char *sort)
{
	story_end_snapshot(story, 1, true);
	return report_of(story_open(story, NULL), view, sort, NULL);
}

static Report *overview(Story *story)
{
	return end_with(story, &view_overview, "container");
}

#define assert_advice(report, expected) \
	assert_table(document_table((report)->document, "advice"), "container,command", expected)

#define assert_findings(report, expected) \
	assert_table(document_table((report)->document, "advice"), "container,finding", expected)

START_TEST(growth_is_the_kernels_change_and_what_nobody_pays_for)
{
	Story story = begin(SEES_ALL);
	g_autoptr(Report) report = NULL;

	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "d_alloc", 1024, CHARGED });
	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "conntrack", 100 });
	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "alloc_slab_obj_exts", 8 });
	story_allocate(&story, (struct allocation){ 1, CGROUP_DB, "vm_area_alloc", 1, CHARGED });
	gains(&story, CGROUP_WEB, "slab", MIB);
	gains(&story, CGROUP_DB, "slab", KIB);
	gains(&story, CGROUP_DB, "pagetables", 16 * MIB);
	gains(&story, 0, "slab", 100 * KIB);
	report = overview(&story);
	assert_rows(
		report, GROWTH ",held_change",
		"/db 16778240 1024 16778240\n/web 1150976 1150976 1048576\n[uncharged] 0 0 102400\n");
}
END_TEST

START_TEST(the_watcher_pays_for_what_the_writer_allocated)
{
	for (int by_payer = false; by_payer <= true; by_payer++) {
		Story story = begin(SEES_ALL);
		g_autoptr(Report) report = NULL;

		story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "event", 10, CHARGED,
							    .payer = CGROUP_DB });
		story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "entry", 5, CHARGED,
							    .payer = CGROUP_DB,
							    .context = CONTEXT_HARDIRQ });
		story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "for_root", 2, CHARGED,
							    .payer = CGROUP_ROOT });
		gains(&story, CGROUP_DB, "slab", 15 * KIB);
		report = by_payer ? overview(&story) :
				    end_with(&story, &view_rows, "owner,container");
		if (by_payer)
			assert_rows(report, "container,live,charged_bytes",
				    "/db 15 15360\n/web 2 0\n[uncharged] 0 0\n");
		else
			assert_rows(report, "owner,container,live,charged_bytes",
				    "/db /web 10 10240\n/db [interrupt] 5 5120\n/web /web 2 0\n");
	}
}
END_TEST

START_TEST(an_accepted_socket_moves_to_the_one_that_accepts_it)
{
	Story story = begin(SEES_ALL);
	uint64_t first =
		story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "sk_prot_alloc", 10,
							    CHARGED, .context = CONTEXT_SOFTIRQ });
	g_autoptr(Report) report = NULL;

	story_touch(&story, TYPE_CHARGE, 2, CGROUP_DB, first, 6);
	story_touch(&story, TYPE_CHARGE, 3, CGROUP_WEB, first, 1);
	story_touch(&story, TYPE_CHARGE, 3, CGROUP_WEB, first + 100, 1);
	story_touch(&story, TYPE_KFREE, 4, CGROUP_WEB, first, 2);
	report = end_with(&story, &view_rows, "owner,container");
	assert_rows(report, "owner,container,allocs,bytes_req,frees,live,charged_bytes,events",
		    "/db [interrupt] 6 6096 2 4 4096 0\n[interrupt] [interrupt] 4 4064 0 4 0 0\n");
}
END_TEST

START_TEST(without_payers_the_kernels_figure_decides_and_a_warning_says_so)
{
	Story story = begin(0);
	g_autoptr(Report) report = NULL;

	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "event", 2048, CHARGED });
	story_allocate(&story,
		       (struct allocation){ 1, CGROUP_WEB, "entry", 1024, .gfp = GFP_ACCOUNT,
					    .context = CONTEXT_HARDIRQ });
	gains(&story, CGROUP_DB, "slab", 3 * MIB);
	/* The writer has an account, in which nothing has changed. */
	gains(&story, CGROUP_WEB, "stacks", 0);
	report = overview(&story);
	assert_rows(report, GROWTH, "/db 3145728 0\n/web 0 0\n[interrupt] 0 0\n");
	assert_advice(report, "/db kmem record --source=bpf\n");
	ck_assert(warns_of(report, "disagree: /db pays for 3.0 MiB"));
}
END_TEST

START_TEST(packets_count_for_their_socket_and_not_for_their_sender)
{
	Story story = begin(SEES_ALL);
	g_autoptr(Report) report = NULL;

	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "__alloc_skb", 1024 });
	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "skb_page_frag_refill", 2,
						    512 * KIB, .type = TYPE_PAGE_ALLOC });
	gains(&story, CGROUP_DB, "sock", 4 * MIB);
	report = overview(&story);
	assert_rows(report, GROWTH, "/db 4194304 2097152\n/web 0 0\n");
}
END_TEST

START_TEST(packets_that_wait_in_no_socket_count_for_their_sender)
{
	Story story = begin(SEES_ALL);
	g_autoptr(Report) report = NULL;

	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "__alloc_skb", 4096 });
	gains(&story, CGROUP_DB, "sock", MIB);
	gains(&story, 0, "slab", 3 * MIB);
	report = overview(&story);
	assert_rows(report, GROWTH, "/web 3145728 3145728\n/db 1048576 1048576\n[uncharged] 0 0\n");
}
END_TEST

/* It leaves the 60 MiB that it held before, and 2 more. The first snapshot may lack the scan. */
START_TEST(an_exited_job_keeps_its_growth_and_what_it_held_before_is_none)
{
	for (int scanned = false; scanned <= true; scanned++) {
		Story story = story_begin(SEES_ALL);
		g_autoptr(Report) report = NULL;

		story_hold(&story, 0, CGROUP_JOB, PAYER_CGROUP, "slab", 60 * MIB);
		story_hold(&story, 0, CGROUP_JOBS, scanned ? PAYER_EXITED : PAYER_CGROUP, "slab",
			   7 * MIB);
		story_end_snapshot(&story, 0, scanned);
		story_allocate(&story,
			       (struct allocation){ 1, CGROUP_JOB, "d_alloc", 2048, CHARGED });
		story_hold(&story, 1, CGROUP_JOBS, PAYER_EXITED, "slab", 69 * MIB);
		report = overview(&story);
		assert_rows(
			report, "container,growth_bytes,held_change,exited",
			scanned ?
				"/jobs/one 2097152 -62914560 1\n[exited] 0 65011712 1\n" :
				"/jobs/one 2097152 -62914560 1\n[exited] 0 65011712 1\n/jobs 0 0 0\n");
	}
}
END_TEST

START_TEST(a_cgroup_without_the_controller_is_not_counted_in_its_parent_again)
{
	Story story = begin(SEES_ALL);
	g_autoptr(Report) report = NULL;

	story_allocate(&story, (struct allocation){ 1, CGROUP_LEAF, "d_alloc", 1024, CHARGED });
	gains(&story, CGROUP_DB, "slab", MIB + KIB);
	report = overview(&story);
	assert_rows(report, GROWTH, "/db/leaf 1048576 1048576\n/db 1024 0\n");
}
END_TEST

START_TEST(rows_rank_by_growth_and_the_next_step_passes_over_the_hosts_noise)
{
	for (int is_ring = false; is_ring <= true; is_ring++) {
		Story story = begin(SEES_ALL);
		g_autoptr(Report) report = NULL;

		gains(&story, CGROUP_WEB, "percpu", MIB);
		gains(&story, 0, "pages", is_ring ? 128 * MIB : 3 * MIB);
		report = overview(&story);
		assert_rows(report, "container", "[uncharged]\n/web\n");
		assert_contains(report->document->next_command, is_ring ? "[uncharged]" : "=/web ");
	}
}
END_TEST

/* /web leaks 3 KiB a second. /db always holds 20 MiB, and replaces all of it every two seconds. */
static void leak_beside_churn(Story *story)
{
	uint64_t held = 0;

	for (int second = 0; second < STORY_SECONDS; second++) {
		story_allocate(story,
			       (struct allocation){ second + 0.5, CGROUP_WEB, "timerfd", 3 });
		if (second % 2)
			continue;
		if (second)
			story_touch(story, TYPE_KFREE, second + 0.1, CGROUP_DB, held, 20);
		held = story_allocate(
			story, (struct allocation){ second + 0.2, CGROUP_DB, "buffer", 20, MIB });
	}
}

START_TEST(a_steady_leak_is_the_first_finding_beside_a_churner_and_a_step)
{
	Story story = begin(SEES_ALL);
	g_autoptr(Report) report = NULL;

	leak_beside_churn(&story);
	gains(&story, CGROUP_JOBS, "stacks", MIB);
	gains(&story, 0, "slab", 20 * MIB + 180 * KIB);
	report = overview(&story);
	assert_rows(report, "container,growth_bytes",
		    "/db 20971520\n/jobs 1048576\n/web 184320\n[uncharged] 0\n");
	assert_findings(report, "/web steady growth\n/jobs \n");
}
END_TEST

START_TEST(interrupts_that_lead_get_the_option_that_names_a_task)
{
	Story story = begin(SEES_ALL);
	g_autoptr(Report) report = NULL;

	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "conntrack", 1024,
						    .context = CONTEXT_SOFTIRQ });
	gains(&story, 0, "slab", MIB);
	report = overview(&story);
	assert_advice(report, "[interrupt] kmem report --irq=task\n");
}
END_TEST

START_TEST(an_oom_kill_is_a_finding_if_the_kernel_held_the_memory)
{
	for (int kernels = false; kernels <= true; kernels++) {
		Story story = begin(SEES_ALL);
		g_autoptr(Report) report = NULL;

		story_allocate(&story, (struct allocation){ 1, CGROUP_JOB, "load_msg", 1 });
		sink_note(story.draft.sink,
			  NOTE(NOTE_OOM_KILL, oom_kill, START + 2 * SECOND, 77, 0, 16 * MIB,
			       kernels ? 15 * MIB : KIB, "victim", "/jobs/one", "/jobs/one"));
		gains(&story, CGROUP_WEB, "slab", MIB);
		gains(&story, 0, "slab", KIB);
		report = overview(&story);
		assert_findings(report, kernels ? "/jobs/one oom kill\n/web \n" : "/web \n");
		assert_table(
			document_table(report->document, "oom_kills"),
			"time,wall_time,cgroup,comm,pid,limit,limited_cgroup",
			"2 2023-11-14T23:59:32.250000+01:00 /jobs/one victim 77 16777216 /jobs/one\n");
	}
}
END_TEST

START_TEST(under_a_shared_limit_the_one_that_filled_it_is_the_finding_and_not_the_victim)
{
	Story story = begin(SEES_ALL);
	uint64_t first =
		story_allocate(&story, (struct allocation){ 1, CGROUP_LEAF, "load_msg", 15, MIB });
	g_autoptr(Report) report = NULL;

	story_allocate(&story, (struct allocation){ 1, CGROUP_JOB, "d_alloc", 1 });
	sink_note(story.draft.sink,
		  NOTE(NOTE_OOM_KILL, oom_kill, START + 2 * SECOND, 77, CGROUP_JOB, 16 * MIB,
		       15 * MIB, "victim", "/db/victim", "/db"));
	story_touch(&story, TYPE_KFREE, 3, CGROUP_LEAF, first, 15);
	gains(&story, CGROUP_WEB, "slab", MIB);
	gains(&story, 0, "slab", KIB);
	report = overview(&story);
	assert_findings(report, "/db/leaf oom kill\n/web \n");
	ck_assert_str_eq(report->document->next_command, "kmem report --at oom");
}
END_TEST

START_TEST(a_recording_that_was_cut_has_no_change_and_says_so)
{
	Story story = story_begin(SEES_ALL);
	g_autoptr(Report) report = NULL;

	story_hold(&story, 0, CGROUP_WEB, PAYER_CGROUP, "slab", MIB);
	story_end_snapshot(&story, 0, true);
	report = report_of(story_open(&story, NULL), &view_rows, "container,held_bytes", NULL);
	assert_rows(report, "container,held_bytes,held_change", "/web 1048576 \n");
	ck_assert(warns_of(report, "no last snapshot"));
}
END_TEST

START_TEST(the_largest_holder_is_on_the_screen_though_it_was_idle)
{
	Story story = story_begin(SEES_ALL);
	g_autoptr(ReportJob) job = NULL;
	g_autoptr(GString) screen = NULL;

	for (uint64_t snapshot = 0; snapshot <= 1; snapshot++) {
		story_hold(&story, snapshot, CGROUP_DB, PAYER_CGROUP, "pagetables", 900 * MIB);
		for (uint64_t cgroup = 100; snapshot && cgroup < 130; cgroup++) {
			g_autofree char *path = g_strdup_printf("/busy-%d", (int)cgroup);

			sink_note(story.draft.sink, NOTE(NOTE_CGROUP, cgroup, cgroup, 0, path));
			story_allocate(&story,
				       (struct allocation){ 1, cgroup, "d_alloc", 1, CHARGED });
			gains(&story, cgroup, "slab", KIB);
		}
		story_end_snapshot(&story, snapshot, true);
	}
	job = story_open(&story, NULL);
	ck_assert(report_job_analyse(job, &view_overview, NULL));
	screen = report_print(job, (struct view_options){ .height = 24, .command = "kmem report" },
			      "table", &(struct style){ .width = 80 });
	ck_assert_msg(g_regex_match_simple("^/db +0 B +- +900.0 MiB .* page tables$", screen->str,
					   G_REGEX_MULTILINE, 0),
		      "%s", screen->str);
}
END_TEST

/* /web held 9 MiB of dentries all along. /db is new, so all that it holds is its change. */
START_TEST(a_caches_change_is_null_where_the_first_snapshot_lacks_the_caches)
{
	static const char *const sorts[] = { "container,cache,held_change",
					     "container,held_change" };
	static const char *const expected[] = { "/db 1048576\n/web \n/web \n",
						"/db 1048576\n/web 0\n" };
	Story story = story_begin(SEES_ALL);
	g_autoptr(Report) report = NULL;

	sink_note(story.draft.sink, NOTE(NOTE_HOLDING, holding, 0, CGROUP_WEB, PAYER_CGROUP,
					 9 * MIB, .kind = "slab", .cache = UNKNOWN));
	story_end_snapshot(&story, 0, false);
	for (uint64_t cgroup = CGROUP_WEB; cgroup <= CGROUP_DB; cgroup++)
		sink_note(story.draft.sink,
			  NOTE(NOTE_HOLDING, holding, 1, cgroup, PAYER_CGROUP,
			       cgroup == CGROUP_WEB ? 9 * MIB : MIB, .known = HOLDING_OBJECTS,
			       .kind = "slab", .cache = "dentry"));
	story_end_snapshot(&story, 1, true);
	report = report_of(story_open(&story, NULL), &view_rows, sorts[_i], NULL);
	assert_rows(report, "container,held_change", expected[_i]);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("growth");
	TCase *cases = tcase_create("growth");

	tcase_add_test(cases, growth_is_the_kernels_change_and_what_nobody_pays_for);
	tcase_add_test(cases, the_watcher_pays_for_what_the_writer_allocated);
	tcase_add_test(cases, an_accepted_socket_moves_to_the_one_that_accepts_it);
	tcase_add_test(cases, without_payers_the_kernels_figure_decides_and_a_warning_says_so);
	tcase_add_test(cases, packets_count_for_their_socket_and_not_for_their_sender);
	tcase_add_test(cases, packets_that_wait_in_no_socket_count_for_their_sender);
	tcase_add_test(cases, an_exited_job_keeps_its_growth_and_what_it_held_before_is_none);
	tcase_add_test(cases, a_cgroup_without_the_controller_is_not_counted_in_its_parent_again);
	tcase_add_test(cases, rows_rank_by_growth_and_the_next_step_passes_over_the_hosts_noise);
	tcase_add_test(cases, a_steady_leak_is_the_first_finding_beside_a_churner_and_a_step);
	tcase_add_test(cases, interrupts_that_lead_get_the_option_that_names_a_task);
	tcase_add_test(cases, an_oom_kill_is_a_finding_if_the_kernel_held_the_memory);
	tcase_add_test(
		cases,
		under_a_shared_limit_the_one_that_filled_it_is_the_finding_and_not_the_victim);
	tcase_add_test(cases, a_recording_that_was_cut_has_no_change_and_says_so);
	tcase_add_test(cases, the_largest_holder_is_on_the_screen_though_it_was_idle);
	tcase_add_loop_test(
		cases, a_caches_change_is_null_where_the_first_snapshot_lacks_the_caches, 0, 2);
	suite_add_tcase(suite, cases);
	return suite;
}
