/* SPDX-License-Identifier: MIT */
/* The odd things that kernels announce, each as a short story. */
#include "expect.h"
#include "output/table.h"
#include "recording.h"

#define LARGE 16384
#define INNER_SITE 0x10
#define OUTER_SITE 0x20

static struct draft draft;
static uint64_t now;

static void begin(const char *kernel)
{
	draft = draft_begin();
	now = START;
	recording_define(draft.sink, kernel);
}

/* Each CPU runs one task. That of CPU 0 is in /web, and the others are in /db. */
static void happen(uint32_t cpu, uint64_t address, struct shape shape)
{
	shape.pid = shape.tid = 100 + cpu;
	shape.cgroup = cpu ? CGROUP_DB : CGROUP_WEB;
	recording_event(draft.sink, cpu, now += 100, address, &shape);
}

static void allocate(uint32_t cpu, uint16_t type, uint64_t address, uint64_t size, uint64_t site)
{
	happen(cpu, address,
	       (struct shape){ .site = site,
			       .requested = size,
			       .allocated = size,
			       .type = type,
			       .kind = address ? KMEM_ALLOC : KMEM_FAILURE });
}

static void release(uint32_t cpu, uint16_t type, uint64_t address)
{
	happen(cpu, address, (struct shape){ .type = type, .kind = KMEM_FREE });
}

static ReportJob *open_story(void)
{
	g_autoptr(GByteArray) capture = draft_finish(&draft);

	return report_open(capture->data, capture->len, 1, NULL, NULL);
}

static Report *end(const char *sort)
{
	return report_of(open_story(), &view_rows, sort, NULL);
}

START_TEST(a_large_kmalloc_announced_twice_is_one_at_the_outer_site)
{
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	allocate(0, TYPE_KMALLOC, HEAP, LARGE, INNER_SITE);
	allocate(1, TYPE_KMALLOC, HEAP + LARGE, LARGE, INNER_SITE);
	allocate(0, TYPE_KMALLOC, HEAP, LARGE, OUTER_SITE);
	allocate(1, TYPE_KMALLOC, HEAP + LARGE, LARGE, OUTER_SITE);
	release(0, TYPE_KFREE, HEAP);
	report = end("callsite");
	assert_rows(report, "callsite,allocs,frees,unseen_frees,live_bytes", "0x20 2 1 0 16384\n");
	assert_summary(report, "duplicates,bytes_alloc,peak_bytes", "2 32768 32768");
}
END_TEST

START_TEST(a_first_announcement_does_not_raise_the_peak_of_its_site)
{
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	allocate(0, TYPE_KMALLOC, HEAP + LARGE, 64, INNER_SITE);
	allocate(0, TYPE_KMALLOC, HEAP, LARGE, INNER_SITE);
	allocate(0, TYPE_KMALLOC, HEAP, LARGE, OUTER_SITE);
	report = end("callsite");
	assert_rows(report, "callsite,bytes_alloc,peak_bytes", "0x20 16384 16384\n0x10 64 64\n");
}
END_TEST

START_TEST(a_large_failure_announced_twice_is_one)
{
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	allocate(0, TYPE_KMALLOC, 0, LARGE, INNER_SITE);
	allocate(0, TYPE_KMALLOC, 0, LARGE, OUTER_SITE);
	report = end("callsite");
	assert_rows(report, "callsite,failed,allocs,bytes_req,live", "0x20 1 0 0 0\n");
}
END_TEST

START_TEST(two_real_allocations_of_one_address_stay_two)
{
	enum {
		FREED_BETWEEN,
		OTHER_TASK,
		SMALL
	};
	uint64_t size = _i == SMALL ? 64 : LARGE;
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	allocate(0, TYPE_KMALLOC, HEAP, size, INNER_SITE);
	if (_i == FREED_BETWEEN)
		release(0, TYPE_KFREE, HEAP);
	allocate(_i == OTHER_TASK, TYPE_KMALLOC, HEAP, size, OUTER_SITE);
	report = end("callsite");
	assert_summary(report, "allocs,live,duplicates", "2 1 0");
}
END_TEST

static Report *alloc_alloc_free(const char *kernel, uint32_t freeing_cpu)
{
	begin(kernel);
	allocate(0, TYPE_CACHE_ALLOC, HEAP, 128, 1);
	allocate(1, TYPE_CACHE_ALLOC, HEAP, 64, 1);
	release(freeing_cpu, TYPE_CACHE_FREE, HEAP);
	return end("cgroup");
}

START_TEST(a_late_free_belongs_to_the_first_owner_up_to_linux_5_15)
{
	static const char *const kernels[] = { "4.19.0", "5.10.0-33-cloud-amd64", "5.15.1" };
	g_autoptr(Report) report = alloc_alloc_free(kernels[_i], 0);

	assert_rows(report, "cgroup,frees,unseen_frees,live", "/web 1 0 0\n/db 0 0 1\n");
}
END_TEST

START_TEST(a_free_belongs_to_the_second_owner_on_later_kernels_or_if_it_frees_itself)
{
	g_autoptr(Report) report =
		_i ? alloc_alloc_free("6.1.0", 0) : alloc_alloc_free("5.10.0", 1);

	assert_rows(report, "cgroup,frees,unseen_frees,live", "/web 0 1 0\n/db 1 0 0\n");
}
END_TEST

START_TEST(a_free_may_be_later_than_the_next_owners)
{
	g_autoptr(Report) report = NULL;

	begin("5.10.0");
	allocate(0, TYPE_CACHE_ALLOC, HEAP, 128, 1);
	allocate(1, TYPE_CACHE_ALLOC, HEAP, 64, 1);
	release(1, TYPE_CACHE_FREE, HEAP);
	release(0, TYPE_CACHE_FREE, HEAP);
	report = end("cgroup");
	assert_summary(report, "frees,unseen_frees,live,older_frees,pingpong", "2 0 0 0 0");
}
END_TEST

START_TEST(an_object_that_passes_rcu_and_then_a_bulk_free_is_freed_once)
{
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	allocate(0, TYPE_KMALLOC, HEAP, 64, 1);
	release(0, TYPE_RCU_FREE, HEAP);
	release(1, TYPE_BULK_FREE, HEAP);
	/* This one is older than the recording. */
	release(0, TYPE_RCU_FREE, HEAP + 64);
	release(1, TYPE_BULK_FREE, HEAP + 64);
	report = end("cgroup");
	assert_summary(report, "frees,live,older_frees,pingpong", "1 0 1 0");
}
END_TEST

START_TEST(reuse_after_rcu_is_no_unseen_free)
{
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	allocate(0, TYPE_KMALLOC, HEAP, 128, 1);
	release(0, TYPE_RCU_FREE, HEAP);
	allocate(1, TYPE_KMALLOC, HEAP, 64, 1);
	report = end("cgroup");
	assert_rows(report, "cgroup,frees,unseen_frees,live", "/web 1 0 0\n/db 0 0 1\n");
}
END_TEST

START_TEST(kfree_frees_a_cache_object_but_a_page_free_does_not)
{
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	allocate(0, TYPE_CACHE_ALLOC, HEAP, 128, 1);
	allocate(0, TYPE_CACHE_ALLOC, HEAP + 128, 64, 1);
	allocate(0, TYPE_PAGE_ALLOC, HEAP, 4096, 1);
	release(0, TYPE_KFREE, HEAP);
	release(0, TYPE_PAGE_FREE, HEAP + 128);
	report = end("cgroup");
	assert_summary(report, "allocs,frees,live_bytes,peak_bytes,older_frees", "2 1 64 192 0");
}
END_TEST

START_TEST(a_full_ledger_evicts_the_oldest_and_says_so)
{
	g_autoptr(Report) report = NULL;
	ReportJob *job;

	begin("6.12.0");
	for (uint64_t i = 0; i < 25; i++)
		allocate(i >= 15, TYPE_KMALLOC, HEAP + 64 * i, 64, 1);
	job = open_story();
	job->query->max_objects = 10;
	report = report_of(job, &view_rows, "cgroup", NULL);
	assert_rows(report, "cgroup,allocs,live,live_bytes", "/web 15 0 0\n/db 10 10 640\n");
	assert_summary(report, "evicted,complete", "15 0");
	ck_assert(warns_of(report, "evicted"));
}
END_TEST

START_TEST(a_charge_that_the_kernel_hides_is_null)
{
	g_autoptr(Report) report = NULL;

	begin("5.10.0");
	allocate(0, TYPE_CACHE_ALLOC, HEAP, 64, 1);
	report = end("cgroup");
	ck_assert_int_eq(document_figure(report->document, "charged_bytes").type, CELL_NULL);
}
END_TEST

START_TEST(an_unnamed_cache_is_inferred_from_its_frees_unless_they_disagree)
{
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	sink_note(draft.sink, NOTE(NOTE_LABEL, label, 1, "dentry"));
	sink_note(draft.sink, NOTE(NOTE_LABEL, label, 2, "filp"));
	for (uint64_t i = 0; i < 3; i++)
		allocate(0, TYPE_CACHE_ALLOC, HEAP + 192 * i, 192, INNER_SITE);
	happen(0, HEAP, (struct shape){ .type = TYPE_CACHE_FREE, .kind = KMEM_FREE, .label = 1 });
	happen(0, HEAP + 192,
	       (struct shape){ .type = TYPE_CACHE_FREE, .kind = KMEM_FREE, .label = 1 + _i });
	report = end("cache");
	assert_rows(report, "cache,allocs,live", _i ? "[unknown] 3 1\n" : "dentry 3 1\n");
}
END_TEST

/* @function names the first one's call site, unless it is NULL. */
static Report *two_large_kmallocs_without_frees(const char *function)
{
	draft = draft_begin();
	now = START;
	sink_note(draft.sink, NOTE(NOTE_DOMAIN, domain, 0, false, "slab", "", ""));
	recording_define(draft.sink, "6.12.0");
	if (function)
		sink_note(draft.sink, NOTE(NOTE_SYMBOL, symbol, INNER_SITE, 1, function, ""));
	allocate(0, TYPE_KMALLOC, HEAP, LARGE, INNER_SITE);
	allocate(0, TYPE_KMALLOC, HEAP, LARGE, OUTER_SITE);
	return end("callsite");
}

START_TEST(without_frees_only_a_site_in_the_allocator_begins_a_repeat)
{
	g_autoptr(Report) report =
		two_large_kmallocs_without_frees(_i ? "__kmalloc_noprof" : "pipe_resize_ring");

	assert_rows(report, "allocs", _i ? "1\n" : "1\n1\n");
	ck_assert(!warns_of(report, "taken for repeats"));
}
END_TEST

START_TEST(without_frees_or_symbols_a_repeat_is_a_guess_and_says_so)
{
	g_autoptr(Report) report = two_large_kmallocs_without_frees(NULL);

	assert_rows(report, "allocs", "1\n");
	ck_assert(warns_of(report, "1 large kmallocs were taken for repeats"));
}
END_TEST

static double missing_percent_after(uint64_t missed, char **headline)
{
	g_autoptr(Report) report = NULL;

	begin("6.12.0");
	for (uint64_t i = missed; i < 2000; i++)
		allocate(0, TYPE_KMALLOC, HEAP + 64 * i, 64, 1);
	sink_note(draft.sink, NOTE(NOTE_LOSS, loss, LOSS_ANY_CPU, LOSS_RECURSION, missed));
	report = end("cgroup");
	ck_assert(!is_complete(report));
	*headline = table_headline(report->document, &(struct style){ 0 });
	return document_figure(report->document, "missing_percent").real;
}

START_TEST(capitals_are_kept_for_one_missing_event_in_a_thousand)
{
	g_autofree char *few = NULL;
	g_autofree char *many = NULL;

	ck_assert_double_eq(missing_percent_after(1, &few), 0.05);
	ck_assert_double_eq(missing_percent_after(2, &many), 0.1);
	ck_assert(g_str_has_prefix(few, "0.050% missing  node"));
	ck_assert(g_str_has_prefix(many, "INCOMPLETE: 0.10% missing  node"));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("quirks");
	TCase *cases = tcase_create("stories");

	tcase_add_test(cases, a_large_kmalloc_announced_twice_is_one_at_the_outer_site);
	tcase_add_test(cases, a_first_announcement_does_not_raise_the_peak_of_its_site);
	tcase_add_test(cases, a_large_failure_announced_twice_is_one);
	tcase_add_loop_test(cases, two_real_allocations_of_one_address_stay_two, 0, 3);
	tcase_add_loop_test(cases, a_late_free_belongs_to_the_first_owner_up_to_linux_5_15, 0, 3);
	tcase_add_loop_test(
		cases, a_free_belongs_to_the_second_owner_on_later_kernels_or_if_it_frees_itself, 0,
		2);
	tcase_add_test(cases, a_free_may_be_later_than_the_next_owners);
	tcase_add_test(cases, an_object_that_passes_rcu_and_then_a_bulk_free_is_freed_once);
	tcase_add_test(cases, reuse_after_rcu_is_no_unseen_free);
	tcase_add_test(cases, kfree_frees_a_cache_object_but_a_page_free_does_not);
	tcase_add_test(cases, a_full_ledger_evicts_the_oldest_and_says_so);
	tcase_add_test(cases, a_charge_that_the_kernel_hides_is_null);
	tcase_add_loop_test(cases, an_unnamed_cache_is_inferred_from_its_frees_unless_they_disagree,
			    0, 2);
	tcase_add_loop_test(cases, without_frees_only_a_site_in_the_allocator_begins_a_repeat, 0,
			    2);
	tcase_add_test(cases, without_frees_or_symbols_a_repeat_is_a_guess_and_says_so);
	tcase_add_test(cases, capitals_are_kept_for_one_missing_event_in_a_thousand);
	suite_add_tcase(suite, cases);
	return suite;
}
