/* SPDX-License-Identifier: MIT */
/* Workloads by their names: in filters, across a rollout, and in recordings of unequal length. */
#include "expect.h"
#include "files.h"
#include "model/naming.h"
#include "story.h"

#include <unistd.h>

#define ID "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define OTHER_ID "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
#define LONG_NAME "a-name-that-is-so-long-that-kubernetes-has-to-cut-it"

enum {
	CGROUP_NAMED = CGROUP_LEAF + 1,
	CGROUP_OTHER,
};

static const struct {
	const char *pod, *image, *workload;
} workloads[] = {
	{ "shop/cart-7d9f8b6c5d-x2k4p", "cart:1", "shop/cart" },
	{ "shop/cart-api-5b6f8d9-bcdfg", "", "shop/cart-api" },
	{ "logs/fluent-bit-x2k4p", "", "logs/fluent-bit" },
	{ "ops/backup-29030400-x2k4p", "", "ops/backup" },
	{ "shop/db-12", "", "shop/db" },
	{ "shop/redis-cache", "", "shop/redis-cache" },
	{ "shop/" LONG_NAME "-7d9f8x2k4p", "", "shop/" LONG_NAME },
	{ "", "registry.example:5000/team/web:1.2", "registry.example:5000/team/web" },
	{ "", "registry.example:5000/web", "registry.example:5000/web" },
	{ "", "web:1@sha256:0123", "web" },
	{ "", "sha256:0123", NULL },
};

START_TEST(a_workload_lacks_what_a_rollout_changes)
{
	g_autoptr(GString) buffer = g_string_new(NULL);
	struct catalog *catalog = catalog_new();

	catalog_apply(catalog, NOTE(NOTE_CGROUP, cgroup, 1, 0, "/docker/" ID));
	catalog_apply(catalog, NOTE(NOTE_CONTAINER, container, ID, "name", workloads[_i].pod,
				    workloads[_i].image));
	ck_assert_pstr_eq(naming_workload(catalog, catalog_cgroup(catalog, 1), buffer),
			  workloads[_i].workload);
	catalog_free(catalog);
}
END_TEST

static void name_container(const Story *story, uint64_t cgroup, const char *id, const char *name,
			   const char *pod)
{
	g_autofree char *path = g_strconcat("/docker/", id, NULL);

	sink_note(story->draft.sink, NOTE(NOTE_CGROUP, cgroup, cgroup, 0, path));
	sink_note(story->draft.sink, NOTE(NOTE_CONTAINER, container, id, name, pod, ""));
}

/* In it, @pod leaks @count objects of 1 KiB. */
static int record(const char *pod, unsigned int count, uint64_t seconds)
{
	Story story = story_begin(RECORDING_FREES_HOOKED);
	g_autoptr(GByteArray) bytes = NULL;

	name_container(&story, CGROUP_NAMED, ID, pod, pod);
	story_allocate(&story, (struct allocation){ 1, CGROUP_NAMED, "leak", count });
	sink_watermark(story.draft.sink, START + seconds * SECOND);
	g_hash_table_unref(story.sites);
	bytes = draft_finish(&story.draft);
	return memory_file(bytes->data, bytes->len);
}

/* Closes both files. */
static Report *compare(int old, int new, const char *sort, bool per_second)
{
	g_autofree char *old_path = path_of(old);
	g_autofree char *new_path = path_of(new);
	ReportJob *job = report_job_open((char *[]){ old_path, new_path, NULL },
					 &(struct import_options){ 0 }, NULL, NULL);
	Report *report = report_of(job, &view_diff, sort, NULL);

	document_free(report->document);
	report->document = driver_draw(
		job->driver, (struct view_options){ FOR_PROGRAMS, .per_second = per_second });
	close(old);
	close(new);
	return report;
}

START_TEST(a_rollout_is_noticed_and_the_workload_survives_it)
{
	static const char *const old = "shop/cart-7d9f8b6c5d-x2k4p",
				 *const new = "shop/cart-5b6f8d9c7-bcdfg";
	g_autoptr(Report) by_name =
		compare(record(old, 10, 60), record(new, 30, 60), "container,function", false);
	g_autoptr(Report) by_workload =
		compare(record(old, 10, 60), record(new, 30, 60), "workload,function", false);
	g_autoptr(Report) unrelated =
		compare(record(old, 10, 60), record("shop/db-0", 30, 60), "container", false);

	assert_rows(by_name, "live", "30\n-10\n");
	ck_assert_pstr_eq(document_figure(by_name->document, "suggested_sort").text,
			  "workload,function");
	assert_rows(by_workload, "workload,live", "shop/cart 20\n");
	ck_assert_ptr_null(document_figure(by_workload->document, "suggested_sort").text);
	ck_assert_ptr_null(document_figure(unrelated->document, "suggested_sort").text);
}
END_TEST

START_TEST(rates_allow_for_the_lengths)
{
	g_autoptr(Report) report =
		compare(record("a/b", 30, 10), record("a/b", 120, 60), "container", true);
	const struct table *rows = document_table(report->document, "rows");
	const struct {
		const char *column;
		double value;
	} expected[] = { { "old_live", 3 },
			 { "new_live", 2 },
			 { "live_bytes", -1024 },
			 { "peak_bytes", 90 * 1024 } };

	for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
		ck_assert_double_eq(
			cell_real(*table_row_cell(rows->rows->pdata[0],
						  table_find_column(rows, expected[i].column))),
			expected[i].value);
}
END_TEST

static const struct {
	const char *filter, *rows;
} namesakes[] = {
	{ "container=api", "api\n" },
	{ "container=cart/api", "shop/cart/api\n" },
	{ "container=api,cart/api", "api\nshop/cart/api\n" },
};

/* Docker's api makes @allocs allocations, beside a pod's api that makes one. */
static Report *report_on_namesakes(const char *filter, unsigned int allocs)
{
	Story story = story_begin(RECORDING_FREES_HOOKED);
	ReportJob *job;

	name_container(&story, CGROUP_NAMED, ID, "api", "");
	name_container(&story, CGROUP_OTHER, OTHER_ID, "shop/cart/api", "shop/cart");
	if (allocs)
		story_allocate(&story, (struct allocation){ 1, CGROUP_NAMED, "leak", allocs });
	story_allocate(&story, (struct allocation){ 1, CGROUP_OTHER, "leak", 1 });
	job = story_open(&story, NULL);
	ck_assert(query_parse_filters(job->query, (char *[]){ (char *)filter, NULL }, NULL));
	return report_of(job, &view_rows, "container", NULL);
}

START_TEST(a_name_that_exists_means_only_itself)
{
	g_autoptr(Report) report = report_on_namesakes(namesakes[_i].filter, 2);

	assert_rows(report, "container", namesakes[_i].rows);
}
END_TEST

START_TEST(an_idle_container_does_not_hide_its_busy_namesake)
{
	g_autoptr(Report) report = report_on_namesakes("container=api", 0);
	const char *warning = report->document->warnings->pdata[0];

	assert_contains(warning, "These have: 'shop/cart/api'");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("workloads");
	TCase *cases = tcase_create("workloads");

	tcase_add_loop_test(cases, a_workload_lacks_what_a_rollout_changes, 0,
			    G_N_ELEMENTS(workloads));
	tcase_add_test(cases, a_rollout_is_noticed_and_the_workload_survives_it);
	tcase_add_test(cases, rates_allow_for_the_lengths);
	tcase_add_test(cases, an_idle_container_does_not_hide_its_busy_namesake);
	tcase_add_loop_test(cases, a_name_that_exists_means_only_itself, 0,
			    G_N_ELEMENTS(namesakes));
	suite_add_tcase(suite, cases);
	return suite;
}
