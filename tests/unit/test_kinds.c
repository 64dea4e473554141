/* SPDX-License-Identifier: MIT */
/* What code tells of memory: its kind, its system call, and the leak that it is part of. */
#include "expect.h"
#include "story.h"

#define PAGES .bytes = 4096, .type = TYPE_PAGE_ALLOC
#define SYSCALL(name) .callers = "__x64_sys_" name ",do_syscall_64"

static Report *report_on_pages(const char *domain)
{
	Story story = story_begin(RECORDING_FREES_HOOKED);

	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "d_alloc", 1 });
	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "mm_init", 2,
						    .type = TYPE_PERCPU_ALLOC });
	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "pte_alloc_one", 3, PAGES,
						    .gfp = GFP_ACCOUNT });
	story_allocate(&story,
		       (struct allocation){ 1, CGROUP_WEB, "skb_page_frag_refill", 4, PAGES });
	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "pipe_write", 5, PAGES,
						    .gfp = GFP_ACCOUNT });
	story_allocate(&story,
		       (struct allocation){ 1, CGROUP_WEB, "__vmalloc_node_range", 6, PAGES });
	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "allocate_slab", 10, PAGES });
	story_allocate(&story,
		       (struct allocation){ 1, CGROUP_WEB, "___kmalloc_large_node", 10, PAGES });
	story_allocate(&story,
		       (struct allocation){ 1, CGROUP_WEB, "pcpu_populate_chunk", 30, PAGES });
	story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "do_anonymous_page", 20, PAGES,
						    .gfp = GFP_MOVABLE });
	story_allocate(&story,
		       (struct allocation){ 1, CGROUP_WEB, "__filemap_get_folio", 20, PAGES });
	return report_of(story_open(&story, domain), &view_rows, "kind,live", NULL);
}

START_TEST(all_has_each_of_the_kernels_bytes_once)
{
	g_autoptr(Report) report = report_on_pages("ALL");

	assert_rows(
		report, "kind,live,charged_bytes",
		"vmalloc 6 0\npages 5 20480\nsock 4 0\npagetables 3 12288\npercpu 2 0\nslab 1 0\n");
	assert_summary(report, "domain,peak_bytes,all_frees_seen", "all 76800 0");
}
END_TEST

START_TEST(the_page_domain_has_every_page_and_says_so)
{
	g_autoptr(Report) report = report_on_pages("page");
	const char *note = document_figure(report->document, "domain_note").text;

	assert_rows(report, "kind,live",
		    " 40\npercpu 30\nslab 20\nvmalloc 6\npages 5\nsock 4\npagetables 3\n");
	assert_contains(note, "user memory");
	assert_contains(note, "kernel stacks");
}
END_TEST

START_TEST(a_system_call_is_named_without_its_prefix)
{
	static const char *const callers[] = {
		"__do_sys_clone3,do_syscall_64",
		"ksys_write,__arm64_sys_write,invoke_syscall",
		"user_path_at,do_faccessat,do_syscall_64",
		"handle_mm_fault,asm_exc_page_fault,__sys_recvmsg.constprop.0,do_syscall_64",
		"do_mmap,vm_mmap_pgoff,do_syscall_64",
		"vm_mmap_pgoff,ksys_mmap_pgoff,do_syscall_64",
		"__x64_sys_sendfile64,do_syscall_64",
		"net_rx_action,handle_softirqs,__x64_sys_sendto,do_syscall_64",
	};
	Story story = story_begin(RECORDING_STACKS);
	g_autoptr(Report) report = NULL;

	for (unsigned int i = 0; i < G_N_ELEMENTS(callers); i++)
		story_allocate(&story, (struct allocation){ 1, CGROUP_WEB, "site", 99 - i,
							    .callers = callers[i] });
	report = report_of(story_open(&story, NULL), &view_rows, "syscall", NULL);
	assert_rows(report, "syscall", "mmap\nclone3\nwrite\nfaccessat\nrecvmsg\nsendfile\n\n");
}
END_TEST

/* The hooks are off, so the frees of the timer itself cannot be seen. The others vouch for it. */
START_TEST(rows_that_grow_together_under_one_system_call_are_one_finding)
{
	Story story = story_begin(RECORDING_STACKS);
	g_autoptr(Report) report = NULL;

	story_allocate(&story, (struct allocation){ 0.1, CGROUP_WEB, "expand_files", 1,
						    SYSCALL("timerfd_create") });
	for (int second = 0; second < STORY_SECONDS; second++) {
		double at = second + 0.5;

		story_allocate(&story, (struct allocation){ at, CGROUP_WEB, "__d_alloc", 3, 192,
							    SYSCALL("timerfd_create") });
		story_allocate(&story, (struct allocation){ at, CGROUP_WEB, "alloc_empty_file", 3,
							    256, SYSCALL("timerfd_create") });
		story_allocate(&story,
			       (struct allocation){ at, CGROUP_WEB, "__do_sys_timerfd_create", 3,
						    512, SYSCALL("timerfd_create") });
		story_allocate(&story, (struct allocation){ at, CGROUP_WEB, "__d_alloc", 2, 192,
							    SYSCALL("access") });
		story_allocate(&story, (struct allocation){ at, CGROUP_DB, "__d_alloc", 1, 192,
							    SYSCALL("timerfd_create") });
	}
	report = report_of(story_open(&story, NULL), &view_leaks, "container,function", NULL);
	assert_table(
		document_table(report->document, "findings"),
		"container,syscall,live_bytes,trend,functions",
		"/web timerfd_create 172800 growing alloc_empty_file,__d_alloc,__do_sys_timerfd_create\n"
		"/web access 23040 growing __d_alloc\n"
		"/db timerfd_create 11520 growing __d_alloc\n"
		"/web timerfd_create 1024 level expand_files\n");
	ck_assert_uint_eq(document_table(report->document, "rows")->rows->len, 5);
}
END_TEST

START_TEST(a_domain_is_offered_even_if_its_name_is_part_of_another)
{
	Story story = story_begin(0);
	g_autoptr(GByteArray) capture = NULL;
	g_autoptr(GError) error = NULL;

	sink_note(story.draft.sink, NOTE(NOTE_DOMAIN, domain, 3, true, "cpu", "", ""));
	capture = story_finish(&story);
	ck_assert_ptr_null(report_open(capture->data, capture->len, 2, "none", &error));
	assert_contains(error->message, "It has: slab, page, percpu, cpu.");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("kinds");
	TCase *cases = tcase_create("kinds");

	tcase_add_test(cases, all_has_each_of_the_kernels_bytes_once);
	tcase_add_test(cases, the_page_domain_has_every_page_and_says_so);
	tcase_add_test(cases, a_system_call_is_named_without_its_prefix);
	tcase_add_test(cases, rows_that_grow_together_under_one_system_call_are_one_finding);
	tcase_add_test(cases, a_domain_is_offered_even_if_its_name_is_part_of_another);
	suite_add_tcase(suite, cases);
	return suite;
}
