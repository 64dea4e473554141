/* SPDX-License-Identifier: MIT */
/* What keeps kmem top's memory flat, and its opened row in sight. */
#include "expect.h"
#include "host/files.h"
#include "ledger/prune.h"
#include "recording.h"
#include "report/driver.h"
#include "source/intern.h"
#include "views/top.h"

#define VISITORS 1000
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct catalog *catalog;
static Query *query;
static Driver *driver;
static struct analysis *analysis;
static struct sink *sink;
static uint64_t now;

static void set_up(void)
{
	catalog = catalog_new();
	query = query_new();
	query->domain = g_strdup("slab");
	driver = driver_new(&view_top, query, (struct circumstances){ INPUT_LIVE });
	analysis = driver_add(driver, catalog, NULL);
	sink = analysis_sink(analysis);
	now = START;
	recording_define(sink, "6.12.0");
}

static void tear_down(void)
{
	driver_free(driver);
	query_free(query);
	catalog_free(catalog);
}

static void visit(uint64_t cgroup, uint32_t stack, bool keep)
{
	const uint64_t address = HEAP + now;

	recording_event(sink, 0, ++now, address,
			&(struct shape){ .site = TEXT,
					 .cgroup = cgroup,
					 .allocated = 64,
					 .stack = stack,
					 .kind = KMEM_ALLOC });
	if (!keep)
		recording_event(sink, 0, ++now, address,
				&(struct shape){ .type = TYPE_KFREE, .kind = KMEM_FREE });
}

/* Lets some idle intervals pass, and returns the sum of the buckets that remain. */
static struct counters settle(void)
{
	const GPtrArray *buckets = analysis->buckets.by_index;
	struct counters sum = { 0 };

	for (int i = 0; i < 4; i++) {
		sink_watermark(sink, now += SECOND);
		analysis_tick(analysis);
		prune_idle(analysis);
	}
	for (unsigned int i = 0; i < buckets->len; i++)
		if (buckets->pdata[i])
			counters_add(&sum,
				     &((const struct bucket *)buckets->pdata[i])->row.counters);
	return sum;
}

START_TEST(idle_stacks_that_hold_nothing_are_folded_and_keep_their_counts)
{
	struct counters sum;

	for (uint32_t stack = 1; stack <= VISITORS; stack++) {
		const uint64_t frames[] = { TEXT, TEXT + stack };

		sink_note(sink, NOTE(NOTE_STACK, stack, stack, G_N_ELEMENTS(frames), frames));
		visit(CGROUP_WEB, stack, stack == 1);
	}
	sum = settle();
	ck_assert_uint_eq(g_hash_table_size(analysis->buckets.by_attribution), 2);
	ck_assert_uint_eq(sum.allocs, VISITORS);
	ck_assert_uint_eq(sum.live_bytes, 64);
}
END_TEST

START_TEST(dead_cgroups_are_forgotten_unless_they_hold_something)
{
	unsigned int before = g_hash_table_size(catalog->cgroups);

	for (uint64_t key = 100; key < 100 + VISITORS; key++) {
		g_autofree char *path = g_strdup_printf("/job-%u", (unsigned int)key);

		sink_note(sink, NOTE(NOTE_CGROUP, cgroup, key, ++now, path));
		visit(key, 0, key == 100);
		sink_note(sink, NOTE(NOTE_CGROUP_GONE, cgroup, key, ++now, path));
	}
	ck_assert_uint_eq(settle().live_bytes, 64);
	ck_assert_uint_eq(g_hash_table_size(analysis->buckets.by_attribution), 1);
	ck_assert_uint_eq(g_hash_table_size(catalog->cgroups), before + 1);
}
END_TEST

START_TEST(stacks_that_never_come_again_are_forgotten_unless_they_hold_something)
{
	const uint64_t stacks = 100000;
	struct interner *interner = interner_new(sink);
	struct intern_cache *cache = intern_cache_new(interner);
	uint32_t holder = intern_stack(cache, (uint64_t[]){ TEXT }, 1);

	visit(CGROUP_WEB, holder, true);
	for (uint64_t i = 1; i < stacks; i++)
		visit(CGROUP_WEB, intern_stack(cache, (uint64_t[]){ TEXT, TEXT + i }, 2), false);
	now = MAX(now, host_now());
	ck_assert_uint_eq(settle().allocs, stacks);
	ck_assert_uint_lt(g_hash_table_size(catalog->stacks), stacks / 8);
	ck_assert_ptr_nonnull(catalog_stack(catalog, holder));
	intern_cache_free(cache);
	interner_free(interner);
}
END_TEST

START_TEST(an_opened_container_stays_open_when_its_name_comes_late)
{
	struct top_state state;
	const struct view_options options = { FOR_PEOPLE, .top = &state };
	g_autoptr(Document) containers = NULL;
	g_autoptr(Document) sites = NULL;
	const struct table *table;

	top_state_init(&state, query);
	sink_note(sink, NOTE(NOTE_CGROUP, cgroup, 100, ++now, "/docker/" ID));
	visit(100, 0, true);
	settle();
	containers = driver_draw(driver, options);
	table = document_table(containers, "rows");
	ck_assert_str_eq(table_row_cell(table->rows->pdata[0], 0)->text, "0123456789ab");
	ck_assert(top_open(&state, table, table->rows->pdata[0], false));

	sink_note(sink, NOTE(NOTE_CONTAINER, container, ID, "api", "", "nginx"));
	sites = driver_draw(driver, options);
	ck_assert_uint_eq(document_table(sites, "rows")->rows->len, 1);
	ck_assert_str_eq(state.opened_values->pdata[0], "api");
	top_state_clear(&state);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("top");
	TCase *cases = tcase_create("pruning");

	tcase_add_checked_fixture(cases, set_up, tear_down);
	tcase_add_test(cases, idle_stacks_that_hold_nothing_are_folded_and_keep_their_counts);
	tcase_add_test(cases, dead_cgroups_are_forgotten_unless_they_hold_something);
	tcase_add_test(cases,
		       stacks_that_never_come_again_are_forgotten_unless_they_hold_something);
	tcase_add_test(cases, an_opened_container_stays_open_when_its_name_comes_late);
	suite_add_tcase(suite, cases);
	return suite;
}
