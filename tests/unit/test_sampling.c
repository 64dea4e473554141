/* SPDX-License-Identifier: MIT */
/*
 * Seeded simulations of one CPU, from the decision to sample through the thinner to a report.
 * G_MESSAGES_DEBUG=all prints their figures.
 */
#include <math.h>

#include "expect.h"
#include "model/builder.h"
#include "recording.h"
#include "source/bpf/sampling.h"
#include "source/culler.h"
#include "source/live/thinner.h"

#define OBJECT_BYTES 64
#define STRATA_SETS 4096
#define RUNS 100
/* An interval that is right 95 times in 100 falls short of this in one set of runs out of 200. */
#define FEWEST_HITS 89

/* It stands in for the BPF programs around sampling_decide(). */
struct host {
	struct sample_table table;
	GHashTable *entries; /* the table's, by address */
	GRand *random;
	struct draft draft;
	struct sink *thinner;
	struct sink *sink;
	struct builder *builder;
	struct strata_set *sets;
	struct sampling_state state;
	__u64 in_table;
	uint64_t time, allocs;
	uint64_t samples, most_samples; /* in a second */
};

static bool change_entry(struct sample_table *table, const struct live_sample *sample, bool is_kept)
{
	struct host *host = (struct host *)table;

	ck_assert(g_hash_table_remove(host->entries, KEY(sample->address)));
	if (is_kept)
		g_hash_table_insert(host->entries, KEY(sample->address), KEY(sample->entry.word));
	host->in_table -= !is_kept;
	return true;
}

static uint64_t host_time(struct sample_table *table)
{
	return ++((struct host *)table)->time;
}

static struct host host_begin(uint32_t seed, bool thins)
{
	GRand *random = g_rand_new_with_seed(seed);
	struct host host = { { change_entry, host_time },
			     g_hash_table_new(NULL, NULL),
			     random,
			     draft_begin(),
			     .time = START };

	recording_define(host.draft.sink, "6.12.0");
	sink_note(host.draft.sink,
		  NOTE(NOTE_RECORDING, recording, START, 1700000000, 4096, 4,
		       RECORDING_FREES_HOOKED | RECORDING_SAMPLED, "node", "6.12.0", "bpf"));
	host.thinner = thinner_new(seed, host.draft.sink);
	host.sink = thins ? host.thinner : host.draft.sink;
	host.builder = builder_new(0, host.sink);
	host.sets = g_new0(struct strata_set, STRATA_SETS);
	host.state.second = START / SECOND;
	host.state.random = (uint64_t)g_rand_int(random) << 32;
	host.state.random |= g_rand_int(random);
	return host;
}

/* Returns the object's address if it is a sample, or else 0. */
static uint64_t host_allocate(struct host *host, uint64_t cgroup, uint32_t site)
{
	uint64_t caller = TEXT + 16 * site;
	uint64_t address = HEAP + host->allocs++ * OBJECT_BYTES;
	uint64_t hash = stratum_hash(caller, cgroup);
	uint32_t thinning =
		sampling_decide(&host->state, &host->sets[stratum_set_index(hash, STRATA_SETS)],
				hash, &host->in_table);
	const union sample_entry entry = { { hash >> 32, host->state.second, 0,
					     thinning_halvings(thinning) } };

	if (thinning == THINNING_NO_SAMPLE)
		return 0;
	g_hash_table_insert(host->entries, KEY(address), KEY(entry.word));
	host->in_table++;
	host->samples++;
	builder_add(host->builder, ++host->time, address,
		    &(struct shape){ .type = TYPE_KMALLOC,
				     .kind = KMEM_ALLOC,
				     .site = caller,
				     .cgroup = cgroup,
				     .requested = OBJECT_BYTES,
				     .allocated = OBJECT_BYTES,
				     .thinning = thinning });
	return address;
}

static void host_release(struct host *host, uint64_t address)
{
	if (!g_hash_table_remove(host->entries, KEY(address)))
		return;
	host->in_table--;
	builder_add(host->builder, ++host->time, address,
		    &(struct shape){ .type = TYPE_KFREE, .kind = KMEM_FREE });
}

static void list_entry(void *address, void *word, void *samples)
{
	g_array_append_vals(samples,
			    &(struct live_sample){ GPOINTER_TO_SIZE(address),
						   { .word = GPOINTER_TO_SIZE(word) } },
			    1);
}

static void host_cull(struct host *host)
{
	g_autoptr(GArray) samples = g_array_new(FALSE, FALSE, sizeof(struct live_sample));

	g_hash_table_foreach(host->entries, list_entry, samples);
	culler_make_room(&host->table, samples, host->random, host->sink);
}

static void host_end_second(struct host *host)
{
	if (host->in_table >= CULLING_MARK)
		host_cull(host);
	host->most_samples = MAX(host->most_samples, host->samples);
	host->samples = 0;
	host->time = ++host->state.second * SECOND;
	builder_flush(host->builder);
	sink_watermark(host->sink, host->time);
}

/* The caller frees the report, which is by cgroup. */
static Report *host_report(struct host *host)
{
	g_autoptr(GByteArray) capture = NULL;
	Report *report;

	host_end_second(host);
	builder_free(host->builder);
	host->thinner->free(host->thinner);
	g_free(host->sets);
	g_hash_table_unref(host->entries);
	g_rand_free(host->random);
	capture = draft_finish(&host->draft);
	report = report_of(report_open(capture->data, capture->len, 1, "slab", NULL), &view_rows,
			   "cgroup", NULL);
	ck_assert_ptr_nonnull(report);
	return report;
}

static double figure(const Report *report, const char *name)
{
	return (double)document_figure(report->document, name).number;
}

/* Of estimates, each divided by the truth. */
struct ratios {
	double count, sum, squares;
};

static void ratios_add(struct ratios *ratios, double ratio)
{
	ratios->count++;
	ratios->sum += ratio;
	ratios->squares += ratio * ratio;
}

/* The runs must also agree well enough for a bias of a twentieth to show. */
static void assert_unbiased(const struct ratios *ratios, const char *what)
{
	double mean = ratios->sum / ratios->count;
	double standard_error =
		sqrt((ratios->squares / ratios->count - mean * mean) / (ratios->count - 1));

	g_debug("%s: %.4f +/- %.4f of the truth", what, mean, standard_error);
	ck_assert_double_eq_tol(mean, 1, 3.5 * standard_error);
	ck_assert_double_lt(3.5 * standard_error, 0.05);
}

static bool interval_holds(const Report *report, double live_bytes)
{
	return fabs(figure(report, "live_bytes") - live_bytes) <=
	       figure(report, "live_bytes_error");
}

START_TEST(three_allocations_a_second_are_all_taken_beside_hot_strata)
{
	struct host host = host_begin(1, true);
	g_autoptr(Report) report = NULL;
	g_autofree char *rows = NULL;

	/* The first of the hot sites is the quiet cgroup's too. */
	for (int second = 0; second < 3600; second++) {
		for (uint32_t i = 0; i < 1500; i++) {
			host_release(&host, host_allocate(&host, CGROUP_WEB, i % 5));
			if (i % 500 == 499)
				host_allocate(&host, CGROUP_DB, 0);
		}
		host_end_second(&host);
	}
	ck_assert_uint_eq(host.in_table, 10800);
	report = host_report(&host);
	rows = table_text(document_table(report->document, "rows"),
			  "cgroup,allocs,live,live_bytes,live_bytes_error");
	assert_contains(rows, "/db 10800 10800 691200 0\n");
	ck_assert_double_lt(figure(report, "records"), (double)host.allocs / 100);
}
END_TEST

/* Of each four objects one is kept, one lives into the next second, and two are freed at once. */
START_TEST(weighted_sums_are_unbiased_with_and_without_the_thinner)
{
	enum {
		SECONDS = 20,
		ROUNDS = 500
	};
	struct ratios allocs = { 0 }, frees = { 0 }, live = { 0 };
	const double quarter = SECONDS * ROUNDS;

	for (uint32_t seed = 0; seed < 2 * RUNS; seed++) {
		struct host host = host_begin(seed, _i);
		g_autoptr(Report) report = NULL;
		uint64_t lingering[ROUNDS];

		for (int second = 0; second < SECONDS; second++) {
			host.state.pressure = second / 8;
			for (uint32_t i = 0; i < ROUNDS; i++) {
				host_allocate(&host, CGROUP_WEB, i % 3);
				lingering[i] = host_allocate(&host, CGROUP_WEB, i % 3);
				host_release(&host, host_allocate(&host, CGROUP_WEB, i % 3));
				host_release(&host, host_allocate(&host, CGROUP_DB, i % 7));
			}
			host_end_second(&host);
			for (uint32_t i = 0; i < ROUNDS; i++)
				host_release(&host, lingering[i]);
		}
		report = host_report(&host);
		ratios_add(&allocs, figure(report, "allocs") / (4 * quarter));
		ratios_add(&frees, figure(report, "frees") / (3 * quarter));
		ratios_add(&live, figure(report, "live") / quarter);
	}
	assert_unbiased(&allocs, "allocs");
	assert_unbiased(&frees, "frees");
	assert_unbiased(&live, "live");
}
END_TEST

START_TEST(a_burst_of_60000_kept_objects_is_known_to_within_30_percent)
{
	const double truth = 60000 * OBJECT_BYTES;
	double worst = 0, widest = 0;
	int hits = 0;

	for (uint32_t seed = 0; seed < 4 * RUNS; seed++) {
		struct host host = host_begin(seed, true);
		g_autoptr(Report) report = NULL;

		for (int i = 0; i < 60000; i++)
			host_allocate(&host, CGROUP_WEB, 0);
		report = host_report(&host);
		hits += interval_holds(report, truth);
		worst = fmax(worst, fabs(figure(report, "live_bytes") / truth - 1));
		widest = fmax(widest, figure(report, "live_bytes_error") / truth);
	}
	g_debug("%d hits in %d, worst miss %.3f, widest error %.3f", hits, 4 * RUNS, worst, widest);
	ck_assert_double_lt(worst, 0.3);
	ck_assert_double_lt(widest, 0.3);
	/* An interval that never missed would be too wide. */
	ck_assert_int_ge(hits, 4 * 92);
	ck_assert_int_le(hits, 4 * 99);
}
END_TEST

/* The rarest of these leaks mostly leaves no thinned sample at all. */
START_TEST(the_interval_holds_a_slow_leak_that_hides_in_a_hot_site)
{
	static const int one_in[] = { 10, 100, 1000 };
	const int seconds = 60, rate = 2000, leaked = seconds * rate / one_in[_i];
	int hits = 0;

	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct host host = host_begin(seed, true);
		g_autoptr(Report) report = NULL;

		for (int i = 1; i <= seconds * rate; i++) {
			uint64_t address = host_allocate(&host, CGROUP_WEB, 0);

			if (i % one_in[_i])
				host_release(&host, address);
			if (i % rate == 0)
				host_end_second(&host);
		}
		report = host_report(&host);
		hits += interval_holds(report, leaked * OBJECT_BYTES);
	}
	g_debug("one in %d leaks: %d hits in %d", one_in[_i], hits, RUNS);
	ck_assert_int_ge(hits, FEWEST_HITS);
}
END_TEST

/* Nothing is freed, and with no bounds most of it would be taken. Half is from hot sites. */
START_TEST(many_strata_stay_within_the_bounds_and_still_add_up)
{
	/* Past the allowance for a burst, each doubling of the demand gets one more step. */
	const uint64_t most_in_a_second = N_PACES * (BURST_SAMPLES + 6UL * BUDGET_STEP);
	const int seconds = 40, rate = 40000;
	struct ratios live = { 0 };

	for (uint32_t seed = 0; seed < 6; seed++) {
		struct host host = host_begin(seed, true);
		g_autoptr(Report) report = NULL;

		for (int second = 0; second < seconds; second++) {
			for (int i = 0; i < rate; i++)
				host_allocate(&host, i % 2 ? CGROUP_WEB : CGROUP_DB,
					      i % 2 ? i : i % 400);
			host_end_second(&host);
		}
		report = host_report(&host);
		ck_assert_uint_le(host.most_samples, most_in_a_second);
		ck_assert_uint_lt(host.in_table, CULLING_MARK);
		ratios_add(&live, figure(report, "live") / (seconds * rate));
	}
	assert_unbiased(&live, "live, in many strata");
}
END_TEST

/* Each container starts with 100 sites that allocate thrice, and then keeps 600 objects of three.
 */
START_TEST(a_slow_leak_stays_exact_while_many_containers_fill_the_table)
{
	enum {
		SECONDS = 30,
		KEPT = 1800
	};
	static const uint32_t containers_a_second[] = { 20, 100, 300 };
	const double kept = 10.0 * containers_a_second[_i] * KEPT + 3 * SECONDS;
	struct host host = host_begin(_i, true);
	g_autoptr(Report) report = NULL;
	g_autofree char *rows = NULL;
	uint64_t cgroup = 1000;

	for (int second = 0; second < SECONDS; second++) {
		for (uint32_t i = 0; i < containers_a_second[_i]; i++, cgroup++) {
			for (uint32_t j = 0; second >= 5 && second < 15 && j < 300; j++)
				host_release(&host, host_allocate(&host, cgroup, 10 + j % 100));
			for (uint32_t j = 0; second >= 5 && second < 15 && j < KEPT; j++)
				host_allocate(&host, cgroup, j % 3);
			if (i % (containers_a_second[_i] / 3) == 1 &&
			    i < containers_a_second[_i] / 3 * 3)
				host_allocate(&host, CGROUP_DB, 0);
		}
		ck_assert_uint_lt(host.in_table, SAMPLED_OBJECTS);
		host_end_second(&host);
	}
	report = host_report(&host);
	rows = table_text(document_table(report->document, "rows"), "cgroup,live,live_bytes_error");
	assert_contains(rows, "/db 90 0\n");
	ck_assert_double_eq_tol(figure(report, "live") * OBJECT_BYTES, kept * OBJECT_BYTES,
				2 * figure(report, "live_bytes_error"));
	ck_assert_double_lt(figure(report, "live_bytes_error"), kept * OBJECT_BYTES / 5);
}
END_TEST

/* For 20 of its 30 seconds, the bounds ask for one sample in a million. */
START_TEST(the_interval_covers_a_time_of_low_probability)
{
	int hits = 0;

	for (uint32_t seed = 0; seed < RUNS; seed++) {
		struct host host = host_begin(seed, true);
		g_autoptr(Report) report = NULL;

		for (int second = 0; second < 30; second++) {
			host.state.pressure = second >= 5 * _i && second < 5 * _i + 20 ? 20 : 0;
			for (int i = 0; i < 3; i++)
				host_allocate(&host, CGROUP_DB, 0);
			host_end_second(&host);
		}
		report = host_report(&host);
		hits += interval_holds(report, 90 * OBJECT_BYTES);
	}
	ck_assert_int_ge(hits, FEWEST_HITS);
}
END_TEST

START_TEST(an_error_of_0_means_that_nothing_was_skipped)
{
	for (uint32_t count = 120; count < 140; count++) {
		struct host host = host_begin(count, true);
		g_autoptr(Report) report = NULL;

		for (uint32_t i = 0; i < count; i++)
			host_allocate(&host, CGROUP_DB, 0);
		report = host_report(&host);
		ck_assert_int_eq(figure(report, "live_bytes_error") == 0,
				 count < 2 * SAMPLES_PER_DOUBLING - 1);
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("sampling");
	TCase *cases = tcase_create("simulations");

	tcase_add_test(cases, three_allocations_a_second_are_all_taken_beside_hot_strata);
	tcase_add_loop_test(cases, weighted_sums_are_unbiased_with_and_without_the_thinner, 0, 2);
	tcase_add_test(cases, a_burst_of_60000_kept_objects_is_known_to_within_30_percent);
	tcase_add_loop_test(cases, the_interval_holds_a_slow_leak_that_hides_in_a_hot_site, 0, 3);
	tcase_add_test(cases, many_strata_stay_within_the_bounds_and_still_add_up);
	tcase_add_loop_test(cases, a_slow_leak_stays_exact_while_many_containers_fill_the_table, 0,
			    3);
	tcase_add_loop_test(cases, the_interval_covers_a_time_of_low_probability, 0, 3);
	tcase_add_test(cases, an_error_of_0_means_that_nothing_was_skipped);
	suite_add_tcase(suite, cases);
	return suite;
}
