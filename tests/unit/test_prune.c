/* SPDX-License-Identifier: MIT */
/* What kmem watch keeps when it has too many buckets, and kmem stat of dead cgroups. */
#include "expect.h"
#include "ledger/prune.h"
#include "recording.h"
#include "watch/pages.h"

#define FIRST_CGROUP 10
#define N_CGROUPS 50
#define N_STACKS 40
#define N_PAIRS (N_CGROUPS * N_STACKS)
#define LARGEST 777 /* the pair of cgroup and stack that holds the most */

static uint64_t bytes_of(uint32_t pair)
{
	return pair == LARGEST ? 8192 : 8 + pair % 5 * 8;
}

/* Every third pair's object is a sample that stands for four. */
static uint8_t thinning_of(uint32_t pair)
{
	return pair % 3 ? 0 : 2;
}

static void define_pairs(struct sink *sink)
{
	recording_define(sink, "6.12.0");
	for (uint32_t i = 0; i < N_CGROUPS; i++) {
		g_autofree char *path = g_strdup_printf("/tenant-%u", i);

		sink_note(sink, NOTE(NOTE_CGROUP, cgroup, FIRST_CGROUP + i, 0, path));
	}
	for (uint32_t id = 1; id <= N_STACKS; id++) {
		const uint64_t frames[] = { TEXT, TEXT + id };

		sink_note(sink, NOTE(NOTE_STACK, stack, id, G_N_ELEMENTS(frames), frames));
	}
}

static void allocate(struct sink *sink, uint64_t time, uint32_t pair, struct counters *truth)
{
	uint64_t count = UINT64_C(1) << thinning_of(pair);

	recording_event(sink, 0, time, HEAP + pair * 8192,
			&(struct shape){ .type = TYPE_KMALLOC,
					 .kind = KMEM_ALLOC,
					 .site = TEXT,
					 .cgroup = FIRST_CGROUP + pair / N_STACKS,
					 .stack = 1 + pair % N_STACKS,
					 .requested = bytes_of(pair) - 1,
					 .allocated = bytes_of(pair),
					 .thinning = thinning_of(pair) });
	truth->allocs += count;
	truth->bytes_req += count * (bytes_of(pair) - 1);
	truth->bytes_alloc += count * bytes_of(pair);
	truth->live += count;
	truth->live_bytes += count * bytes_of(pair);
}

static void release(struct sink *sink, uint64_t time, uint32_t pair, struct counters *truth)
{
	uint64_t count = UINT64_C(1) << thinning_of(pair);

	recording_event(sink, 0, time, HEAP + pair * 8192,
			&(struct shape){ .type = TYPE_KFREE, .kind = KMEM_FREE });
	truth->frees += count;
	truth->live -= count;
	truth->live_bytes -= count * bytes_of(pair);
}

static void assert_sums(struct analysis *analysis, const struct counters *truth)
{
	const GPtrArray *rows = analysis_rows(analysis, analysis->plan)->rows;
	struct counters sum = { 0 };

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct counters *counters = &((const struct row *)rows->pdata[i])->counters;

		/* A free that went to the wrong row would leave the sums as they should be. */
		ck_assert_uint_le(counters->frees, counters->allocs);
		ck_assert_uint_le(counters->live_bytes, counters->bytes_alloc);
		counters_add(&sum, counters);
	}
	ck_assert_uint_eq(sum.allocs, truth->allocs);
	ck_assert_uint_eq(sum.bytes_req, truth->bytes_req);
	ck_assert_uint_eq(sum.bytes_alloc, truth->bytes_alloc);
	ck_assert_uint_eq(sum.frees, truth->frees);
	ck_assert_uint_eq(sum.live, truth->live);
	ck_assert_uint_eq(sum.live_bytes, truth->live_bytes);
}

static uint64_t live_bytes_of(struct analysis *analysis, uint32_t pair)
{
	const GPtrArray *rows = analysis_rows(analysis, analysis->plan)->rows;

	for (unsigned int i = 0; i < rows->len; i++) {
		const struct row *row = rows->pdata[i];

		if (row->attribution.stack == 1 + pair % N_STACKS && row->attribution.cgroup &&
		    row->attribution.cgroup->key == FIRST_CGROUP + pair / N_STACKS)
			return row->counters.live_bytes;
	}
	return 0;
}

static struct analysis *start(struct watch_state *state, struct catalog *catalog)
{
	watch_state_start(state, catalog);
	return state->analysis;
}

/* The first size takes only stacks, and the last leaves no room for each cgroup either. */
START_TEST(pruning_to_a_size_keeps_the_sums_the_largest_stack_and_the_pairing)
{
	static const unsigned int sizes[] = { 1000, 200, 20 };
	struct watch_state state;
	struct catalog *catalog = catalog_new();
	struct analysis *analysis = start(&state, catalog);
	struct sink *sink = analysis_sink(analysis);
	struct counters truth = { 0 };
	uint64_t time = START;

	define_pairs(sink);
	/* The second round reuses the places of the buckets that the first has closed. */
	for (int round = 0; round < 2; round++) {
		for (uint32_t pair = 0; pair < N_PAIRS; pair++)
			allocate(sink, ++time, pair, &truth);
		for (uint32_t pair = 0; pair < N_PAIRS; pair += 2)
			release(sink, ++time, pair, &truth);
		sink_watermark(sink, ++time);
		ck_assert_uint_ge(analysis_rows(analysis, analysis->plan)->rows->len, N_PAIRS);

		prune_to_size(analysis, sizes[_i]);
		ck_assert_uint_le(analysis_rows(analysis, analysis->plan)->rows->len, sizes[_i]);
		ck_assert_uint_eq(live_bytes_of(analysis, LARGEST),
				  bytes_of(LARGEST) << thinning_of(LARGEST));
		assert_sums(analysis, &truth);

		for (uint32_t pair = 1; pair < N_PAIRS; pair += 2)
			release(sink, ++time, pair, &truth);
		sink_watermark(sink, ++time);
		assert_sums(analysis, &truth);
	}
	watch_state_clear(&state);
	catalog_free(catalog);
}
END_TEST

START_TEST(a_dead_cgroups_counts_stay_for_two_minutes)
{
	struct watch_state state;
	struct catalog *catalog = catalog_new();
	struct analysis *analysis = start(&state, catalog);
	struct sink *sink = analysis_sink(analysis);
	struct counters truth = { 0 };

	define_pairs(sink);
	allocate(sink, START + 1, 1, &truth);
	release(sink, START + 2, 1, &truth);
	sink_note(sink, NOTE(NOTE_CGROUP_GONE, cgroup_gone, FIRST_CGROUP, START + SECOND, ""));
	sink_watermark(sink, START + 120 * SECOND);
	prune_exited(analysis);
	assert_sums(analysis, &truth);
	sink_watermark(sink, START + 122 * SECOND);
	prune_exited(analysis);
	ck_assert_uint_eq(analysis_rows(analysis, analysis->plan)->rows->len, 0);
	watch_state_clear(&state);
	catalog_free(catalog);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("prune");
	TCase *cases = tcase_create("all");

	tcase_add_loop_test(
		cases, pruning_to_a_size_keeps_the_sums_the_largest_stack_and_the_pairing, 0, 3);
	tcase_add_test(cases, a_dead_cgroups_counts_stay_for_two_minutes);
	suite_add_tcase(suite, cases);
	return suite;
}
