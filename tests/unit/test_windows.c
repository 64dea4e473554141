/* SPDX-License-Identifier: MIT */
/* When kmem watch opens a window, on made-up series of snapshots. */
#include "expect.h"
#include "story.h"
#include "watch/windows.h"

#define MINUTE (60 * SECOND)
#define DAY_SECONDS 86400

struct watcher {
	struct catalog *catalog;
	struct windows *windows;
	uint64_t snapshot, now;
	uint64_t flags; /* of the snapshots */
};

static struct watcher watcher_begin(void)
{
	struct watcher watcher = { catalog_new(), windows_new(), 0, START, SNAPSHOT_SCANNED };

	catalog_apply(watcher.catalog, NOTE(NOTE_CGROUP, cgroup, CGROUP_WEB, 0, "/web"));
	catalog_apply(watcher.catalog, NOTE(NOTE_CGROUP, cgroup, CGROUP_DB, 0, "/db"));
	return watcher;
}

static void watcher_end(const struct watcher *watcher)
{
	windows_free(watcher->windows);
	catalog_free(watcher->catalog);
}

static void hold(const struct watcher *watcher, uint64_t cgroup, const char *cache, uint64_t bytes)
{
	catalog_apply(watcher->catalog, NOTE(NOTE_HOLDING, holding, watcher->snapshot, cgroup,
					     PAYER_CGROUP, bytes, .kind = "slab", .cache = cache));
}

/* Ends the snapshot at hand, @interval after the last. Returns who gets a window, or "nobody". */
static const char *observe(struct watcher *watcher, uint64_t interval)
{
	const char *suspect;

	watcher->now += interval;
	catalog_apply(watcher->catalog, NOTE(NOTE_SNAPSHOT, snapshot, watcher->snapshot++,
					     watcher->now, watcher->flags));
	suspect = windows_observe(watcher->windows, watcher->catalog, watcher->now);
	return suspect ? suspect : "nobody";
}

static const struct {
	uint64_t kibibytes[7]; /* up to a 0 */
	bool last_triggers;
} series[] = {
	{ { 1000, 1342, 1684, 2026 }, true },
	{ { 1000, 1342, 1684, 2025 }, false },
	{ { 1000, 1200, 1400, 1600, 1800, 2000, 2200 }, true },
	{ { 1000, 5000, 9000 }, false },
	/* One step is no leak, even if the figures creep up around it. */
	{ { 1000, 1001, 1002, 9000, 9001 }, false },
	/* Neither a flat snapshot nor a dip starts the count again. */
	{ { 1000, 5000, 5000, 9000, 9000, 13000 }, true },
	{ { 1000, 5000, 2000, 6000, 3000, 7000 }, true },
	/* What it has given back does not count, and nor does reaching the same high again. */
	{ { 1000, 5000, 9000, 1000, 13000, 17000 }, false },
	{ { 1000, 5000, 2000, 5000, 2000, 5000, 2000 }, false },
};

START_TEST(a_container_is_a_suspect_after_three_rises_that_it_has_kept)
{
	const uint64_t *kibibytes = series[_i].kibibytes;
	struct watcher watcher = watcher_begin();
	const char *suspect = "nobody";

	for (size_t i = 0; i < G_N_ELEMENTS(series->kibibytes) && kibibytes[i]; i++) {
		ck_assert_str_eq(suspect, "nobody");
		hold(&watcher, CGROUP_WEB, "", kibibytes[i] * KIB);
		hold(&watcher, CGROUP_DB, "", 500 * MIB);
		suspect = observe(&watcher, MINUTE);
	}
	ck_assert_str_eq(suspect, series[_i].last_triggers ? "the container /web" : "nobody");
	ck_assert(series[_i].last_triggers ? windows_end(watcher.windows) >= watcher.now + MINUTE :
					     !windows_end(watcher.windows));
	watcher_end(&watcher);
}
END_TEST

START_TEST(a_cache_is_a_suspect_although_no_container_has_risen_enough)
{
	struct watcher watcher = watcher_begin();

	for (int i = 0; i <= 3; i++) {
		hold(&watcher, CGROUP_WEB, "filp", MIB + i * 200 * KIB);
		hold(&watcher, CGROUP_DB, "filp", MIB + i * 200 * KIB);
		ck_assert_str_eq(observe(&watcher, MINUTE), i < 3 ? "nobody" : "the cache filp");
	}
	watcher_end(&watcher);
}
END_TEST

START_TEST(what_the_first_scan_adds_is_no_rise)
{
	struct watcher watcher = watcher_begin();

	for (int i = 0; i <= 4; i++) {
		watcher.flags = i ? SNAPSHOT_SCANNED : 0;
		hold(&watcher, CGROUP_WEB, "", (1 + i) * MIB);
		ck_assert_str_eq(observe(&watcher, MINUTE),
				 i < 4 ? "nobody" : "the container /web");
	}
	watcher_end(&watcher);
}
END_TEST

START_TEST(a_suspect_that_keeps_rising_rests_twice_as_long_each_time)
{
	struct watcher watcher = watcher_begin();
	uint64_t window_end = 0, rest = 0;
	int windows = 0;

	for (int minute = 0; minute < 180; minute++) {
		hold(&watcher, CGROUP_WEB, "", (1 + minute) * MIB);
		if (g_str_equal(observe(&watcher, MINUTE), "nobody")) {
			window_end = windows_end(watcher.windows);
			continue;
		}
		if (++windows > 2)
			ck_assert_uint_eq(watcher.now - window_end, 2 * rest);
		rest = watcher.now - window_end;
	}
	ck_assert_int_ge(windows, 5);
	/* Its rest does not hold up another. */
	for (int i = 0; i <= 3; i++) {
		hold(&watcher, CGROUP_WEB, "", (200 + 10 * i) * MIB);
		hold(&watcher, CGROUP_DB, "", (1 + i) * MIB);
		ck_assert_str_eq(observe(&watcher, MINUTE), i < 3 ? "nobody" : "the container /db");
	}
	watcher_end(&watcher);
}
END_TEST

static bool is_sampling(const struct watcher *watcher)
{
	return watcher->now < windows_end(watcher->windows);
}

/* /web grows by 3.5 MiB every 10 minutes. From its fourth step on, /db grows all the time. */
START_TEST(every_window_stays_open_for_a_step_of_a_leak_and_no_longer)
{
	struct watcher watcher = watcher_begin();
	int windows = 0;

	for (int minute = 0; minute < 180; minute++) {
		bool was_sampling = is_sampling(&watcher);

		hold(&watcher, CGROUP_WEB, "", 700 * KIB + minute / 10 * 3584 * KIB);
		hold(&watcher, CGROUP_DB, "", MAX(minute - 40, 1) * MIB);
		observe(&watcher, MINUTE);
		windows += was_sampling && !is_sampling(&watcher);
		if (minute <= 40)
			ck_assert(is_sampling(&watcher) == (minute >= 30 && minute < 40));
		else if (was_sampling && !is_sampling(&watcher) && windows <= 4)
			ck_assert_int_eq(minute % 10, 0);
	}
	ck_assert_int_ge(windows, 4);
	watcher_end(&watcher);
}
END_TEST

START_TEST(a_window_closes_when_the_growth_has_ended)
{
	struct watcher watcher = watcher_begin();
	int sampled = 0;

	for (int minute = 0; minute < 600; minute++) {
		hold(&watcher, CGROUP_WEB, "", (1 + MIN(minute, 15) / 5) * MIB);
		observe(&watcher, MINUTE);
		sampled += is_sampling(&watcher);
	}
	/* Twice the pause between its rises, and the minute that shows that to be over. */
	ck_assert_int_eq(sampled, 11);
	watcher_end(&watcher);
}
END_TEST

/* In each snapshot, another cache has its third rise. */
START_TEST(ever_new_suspects_get_at_most_a_tenth_of_any_day)
{
	static const uint64_t intervals[] = { 7, 60, 300 };
	const uint64_t seconds = 3 * DAY_SECONDS;
	g_autofree bool *sampled = g_new0(bool, seconds);
	struct watcher watcher = watcher_begin();
	int in_a_day = 0, most = 0;

	for (uint64_t second = 0; second < seconds; second++) {
		if (second % intervals[_i] == 0) {
			for (uint64_t age = 0; age <= 3; age++) {
				g_autofree char *cache = g_strdup_printf(
					"cache-%" G_GUINT64_FORMAT, watcher.snapshot + 3 - age);

				hold(&watcher, CGROUP_WEB, cache, (1 + age) * MIB);
			}
			observe(&watcher, second ? intervals[_i] * SECOND : 0);
		}
		sampled[second] = START + second * SECOND < windows_end(watcher.windows);
		in_a_day += sampled[second];
		in_a_day -= second >= DAY_SECONDS && sampled[second - DAY_SECONDS];
		most = MAX(most, in_a_day);
	}
	ck_assert_int_le(most, DAY_SECONDS / 10);
	/* It has not given up by the last day. */
	ck_assert_int_ge(in_a_day, DAY_SECONDS / 20);
	watcher_end(&watcher);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("windows");
	TCase *cases = tcase_create("all");

	tcase_add_loop_test(cases, a_container_is_a_suspect_after_three_rises_that_it_has_kept, 0,
			    G_N_ELEMENTS(series));
	tcase_add_test(cases, every_window_stays_open_for_a_step_of_a_leak_and_no_longer);
	tcase_add_test(cases, a_window_closes_when_the_growth_has_ended);
	tcase_add_test(cases, a_cache_is_a_suspect_although_no_container_has_risen_enough);
	tcase_add_test(cases, what_the_first_scan_adds_is_no_rise);
	tcase_add_test(cases, a_suspect_that_keeps_rising_rests_twice_as_long_each_time);
	tcase_add_loop_test(cases, ever_new_suspects_get_at_most_a_tenth_of_any_day, 0, 3);
	suite_add_tcase(suite, cases);
	return suite;
}
