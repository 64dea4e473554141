/* SPDX-License-Identifier: MIT */
/* The directory of kmem watch: what stays in it, and what a report makes of it. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "expect.h"
#include "story.h"
#include "watch/capture_dir.h"

#define HOUR 3600
#define CAPTURE_BYTES (64 * KIB)

static char *directory;

static void make_directory(void)
{
	directory = g_dir_make_tmp("kmem-test-XXXXXX", NULL);
}

static void remove_directory(void)
{
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);

	ck_assert_int_eq(g_chdir(directory), 0);
	for (const char *name; (name = g_dir_read_name(entries));)
		g_unlink(name);
	g_rmdir(directory);
	g_free(directory);
}

/* Returns a descriptor of the new file. */
static int store(const char *name, const void *data, size_t size)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);

	ck_assert(g_file_set_contents(path, data, (gssize)size, NULL));
	return open(path, O_WRONLY | O_CLOEXEC);
}

static unsigned int count_files(const char *pattern)
{
	g_autoptr(GDir) entries = g_dir_open(directory, 0, NULL);
	unsigned int count = 0;

	for (const char *name; (name = g_dir_read_name(entries));)
		count += g_pattern_match_simple(pattern, name);
	return count;
}

static void record(CaptureDir *dir, bool has_kill)
{
	int fd;

	capture_dir_trim(dir, CAPTURE_BYTES);
	fd = capture_dir_create(dir, NULL);
	ck_assert_int_eq(ftruncate(fd, CAPTURE_BYTES), 0);
	ck_assert(capture_dir_publish(dir, NULL));
	if (has_kill)
		capture_dir_mark_kill(dir);
	close(fd);
}

START_TEST(captures_with_a_kill_get_half_of_the_room_and_the_newest_stay)
{
	g_autoptr(CaptureDir) dir = capture_dir_open(directory, 10 * CAPTURE_BYTES, NULL);

	for (unsigned int i = 1; i <= 40; i++)
		record(dir, i > 10);
	capture_dir_trim(dir, 0);
	ck_assert_uint_eq(count_files("*-oom.kmem"), 5);
	ck_assert_uint_eq(count_files("*Z-36-oom.kmem") + count_files("*Z-40-oom.kmem"), 2);
	ck_assert_uint_eq(count_files("*Z-10.kmem"), 1);
}
END_TEST

START_TEST(captures_from_before_the_clock_was_set_back_go_first)
{
	g_autoptr(CaptureDir) dir = capture_dir_open(directory, 3 * CAPTURE_BYTES, NULL);
	g_autofree char *zeroes = g_malloc0(CAPTURE_BYTES);

	close(store("29990101T000000.000000Z.kmem", zeroes, CAPTURE_BYTES));
	close(store("29990101T010000.000000Z-1.kmem", zeroes, CAPTURE_BYTES));
	for (unsigned int i = 0; i < 3; i++)
		record(dir, false);
	ck_assert_uint_eq(count_files("2999*"), 0);
	ck_assert_uint_eq(count_files("*.kmem"), 3);
}
END_TEST

/* A minute of kmem watch, @later seconds after the story's own, in which @cgroup holds 8 MiB. */
static GByteArray *boot_of(const char *boot, int64_t later, uint64_t cgroup, bool has_kill)
{
	Story story = story_begin(0);

	story_set_clock(&story, 0, later, 0);
	sink_fact(story.draft.sink, FACT_BOOT, "%s", boot);
	sink_fact(story.draft.sink, FACT_RUN, "%s", boot);
	story_hold(&story, 0, cgroup, PAYER_CGROUP, "slab", 8 * MIB);
	story_end_snapshot(&story, 0, true);
	if (has_kill)
		sink_note(story.draft.sink,
			  NOTE(NOTE_OOM_KILL, oom_kill, START + 30 * SECOND, 1, cgroup));
	return story_finish(&story);
}

static ReportJob *open_directory(void)
{
	g_autoptr(GError) error = NULL;
	ReportJob *job = report_job_open_stretches((char *[]){ directory, NULL },
						   &(struct import_options){ 0 }, NULL, &error);

	ck_assert_msg(job, "%s", error->message);
	return job;
}

static Report *report_on_directory(const char *time, const char *at)
{
	g_autoptr(GError) error = NULL;
	ReportJob *job = open_directory();
	Report *report;

	ck_assert(time_range_parse(&job->range, time, at, NULL));
	report = report_of(job, &view_rows, "container,held_bytes", &error);
	ck_assert_msg(report, "%s", error->message);
	return report;
}

START_TEST(a_moment_shows_the_memory_of_its_own_boot)
{
	static const struct {
		const char *time, *at, *rows;
	} cases[] = {
		{ NULL, "oom", "/db 8388608\n" },
		{ "23:59:50", NULL, "/db 8388608\n" },
		{ "00:59:50", NULL, "/web 8388608\n" },
		{ NULL, NULL, "/web 8388608\n" },
	};
	g_autoptr(GByteArray) earlier = boot_of("b", 0, CGROUP_DB, true);
	g_autoptr(GByteArray) later = boot_of("a", HOUR, CGROUP_WEB, false);
	g_autoptr(Report) report = NULL;

	close(store("1.kmem", earlier->data, earlier->len));
	close(store("2.kmem", later->data, later->len));
	report = report_on_directory(cases[_i].time, cases[_i].at);
	assert_rows(report, "container,held_bytes", cases[_i].rows);
}
END_TEST

START_TEST(an_empty_file_is_left_out_with_a_warning)
{
	g_autoptr(GByteArray) capture = boot_of("a", 0, CGROUP_DB, false);
	g_autoptr(Report) report = NULL;

	close(store("1.kmem", capture->data, capture->len));
	close(store("2.kmem", "", 0));
	report = report_on_directory(NULL, NULL);
	assert_rows(report, "container,held_bytes", "/db 8388608\n");
	ck_assert(warns_of(report, "2.kmem"));
}
END_TEST

/*
 * The cut is in the last chunk's contents, or in its header. A descriptor's own lock looks to this
 * process like that of another.
 */
START_TEST(a_capture_lacks_its_end_by_right_only_while_it_is_written)
{
	g_autoptr(GByteArray) capture = boot_of("a", 0, CGROUP_DB, false);
	int fd = store("1.kmem", capture->data, capture->len - (_i ? 20 : 3));
	g_autoptr(Report) abandoned = report_on_directory(NULL, NULL);
	g_autoptr(Report) growing = NULL;

	ck_assert_int_eq(fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }), 0);
	growing = report_on_directory(NULL, NULL);
	close(fd);
	ck_assert(!is_complete(abandoned));
	ck_assert(is_complete(growing));
	ck_assert(warns_of(growing, "still being written"));
}
END_TEST

/* The loop's index is that of the capture whose cgroups were partly out of sight, if either's. */
START_TEST(an_all_clear_says_that_any_of_its_captures_lacks_cgroups)
{
	g_autoptr(Report) report = NULL;

	for (int i = 0; i < 2; i++) {
		Story story = story_begin(0);
		g_autoptr(GByteArray) capture = NULL;

		sink_note(story.draft.sink, NOTE(NOTE_SNAPSHOT, snapshot, 0, START,
						 i == _i ? SNAPSHOT_SOME_CGROUPS : 0));
		story_allocate(&story, (struct allocation){ 1, CGROUP_DB, "small", 1 });
		capture = story_finish(&story);
		close(store(i ? "2.kmem" : "1.kmem", capture->data, capture->len));
	}
	report = report_of(open_directory(), &view_overview, "container", NULL);
	ck_assert_str_eq(
		document_figure(report->document, "verdict").text,
		_i < 2 ?
			"Nothing that was traced grew beyond the usual noise in what kmem could see, but much is missing." :
			"Nothing that was traced grew beyond the usual noise.");
}
END_TEST

START_TEST(a_rise_that_has_lasted_stays_in_sight_among_higher_peaks)
{
	const unsigned int n_peaks = 30;
	const uint64_t first_peak = CGROUP_LEAF + 1;
	Story story = story_begin(0);
	g_autoptr(Report) report = NULL;
	g_autoptr(Document) screen = NULL;
	g_autofree char *shown = NULL;
	const struct table *table;

	for (unsigned int i = 0; i < n_peaks; i++) {
		g_autofree char *path = g_strdup_printf("/peak%u", i);

		sink_note(story.draft.sink, NOTE(NOTE_CGROUP, cgroup, first_peak + i, 0, path));
	}
	for (uint64_t snapshot = 0; snapshot < 4; snapshot++) {
		for (unsigned int i = 0; snapshot == 1 && i < n_peaks; i++)
			story_hold(&story, snapshot, first_peak + i, PAYER_CGROUP, "slab",
				   16 * MIB);
		story_hold(&story, snapshot, CGROUP_WEB, PAYER_CGROUP, "slab", 64 * MIB);
		story_hold(&story, snapshot, CGROUP_DB, PAYER_CGROUP, "slab", (1 + snapshot) * MIB);
		sink_note(story.draft.sink, NOTE(NOTE_SNAPSHOT, snapshot, snapshot,
						 START + snapshot * 10 * SECOND, SNAPSHOT_SCANNED));
	}
	report = report_of(story_open(&story, NULL), &view_overview, "container", NULL);
	screen =
		driver_draw(report->job->driver, (struct view_options){ .audience = FOR_PEOPLE,
									.command = "kmem report" });
	table = document_table(screen, "rows");
	shown = table_text(table, "container");
	ck_assert_msg(g_str_has_prefix(shown, "/peak") && strstr(shown, "/db\n"), "%s", shown);
	ck_assert_uint_gt(table->omitted, 0);
	ck_assert_uint_eq(table->rows->len + table->omitted, n_peaks + 2);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("directory");
	TCase *cases = tcase_create("directory");

	tcase_add_checked_fixture(cases, make_directory, remove_directory);
	tcase_add_test(cases, captures_with_a_kill_get_half_of_the_room_and_the_newest_stay);
	tcase_add_test(cases, captures_from_before_the_clock_was_set_back_go_first);
	tcase_add_loop_test(cases, a_moment_shows_the_memory_of_its_own_boot, 0, 4);
	tcase_add_test(cases, an_empty_file_is_left_out_with_a_warning);
	tcase_add_loop_test(cases, a_capture_lacks_its_end_by_right_only_while_it_is_written, 0, 2);
	tcase_add_loop_test(cases, an_all_clear_says_that_any_of_its_captures_lacks_cgroups, 0, 3);
	tcase_add_test(cases, a_rise_that_has_lasted_stays_in_sight_among_higher_peaks);
	suite_add_tcase(suite, cases);
	return suite;
}
