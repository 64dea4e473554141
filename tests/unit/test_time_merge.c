/* SPDX-License-Identifier: MIT */
#include "expect.h"
#include "ledger/time_merge.h"
#include "model/builder.h"
#include "recording.h"

#define N_CPUS 256
#define JITTER 300

/* The address numbers the events, and the shape's site repeats the CPU. */
struct seen {
	uint64_t time, address, cpu, site;
};

static struct time_merge_client client;
static struct time_merge *merge;
static struct sink *sink;
static GArray *released;

static void take_events(void *data, const struct pending_batch *pending, const struct event *first,
			const struct event *end)
{
	for (const struct event *event = first; event < end; event++) {
		const struct batch *batch = pending->batch;
		struct seen seen = { event->time, event->address, batch->cpu,
				     batch->shapes[event->shape].site };

		g_array_append_val(released, seen);
	}
}

static void set_up(void)
{
	released = g_array_new(FALSE, FALSE, sizeof(struct seen));
	client = (struct time_merge_client){ catalog_new(), tasks_new(), 1, take_events };
	merge = time_merge_new(&client);
	sink = time_merge_sink(merge);
}

static void tear_down(void)
{
	time_merge_free(merge);
	tasks_free(client.tasks);
	catalog_free(client.catalog);
	g_array_unref(released);
}

static int compare_seen(const void *left, const void *right)
{
	const struct seen *a = left;
	const struct seen *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

static unsigned int count_until(const GArray *events, uint64_t time)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < events->len; i++)
		count += g_array_index(events, struct seen, i).time <= time;
	return count;
}

START_TEST(the_merge_of_256_cpus_equals_a_sort)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(_i);
	g_autoptr(GArray) made = g_array_new(FALSE, FALSE, sizeof(struct seen));
	struct builder *builders[N_CPUS];
	uint64_t now = START;

	for (uint32_t cpu = 0; cpu < N_CPUS; cpu++)
		builders[cpu] = builder_new(cpu, sink);
	for (int round = 0; round < 20; round++) {
		/* In some rounds most CPUs are idle. */
		uint32_t busy = N_CPUS >> below(random, 9);

		for (uint32_t count = 1 + below(random, 5000); count; count--) {
			uint32_t cpu = below(random, busy);
			struct seen seen = { ++now + below(random, JITTER), made->len, cpu, cpu };

			g_array_append_val(made, seen);
			builder_add(builders[cpu], seen.time, seen.address,
				    &(struct shape){ .site = cpu });
		}
		for (uint32_t cpu = 0; cpu < N_CPUS; cpu++)
			builder_flush(builders[(cpu * 37 + round) % N_CPUS]);
		sink_watermark(sink, now);
		ck_assert_uint_eq(released->len, count_until(made, now));
	}
	time_merge_finish(merge);
	for (uint32_t cpu = 0; cpu < N_CPUS; cpu++)
		builder_free(builders[cpu]);

	ck_assert_uint_eq(time_merge_late(merge), 0);
	ck_assert_uint_eq(released->len, made->len);
	g_array_sort(made, compare_seen);
	for (unsigned int i = 0; i < made->len; i++)
		if (g_array_index(released, struct seen, i).time !=
		    g_array_index(made, struct seen, i).time)
			ck_abort_msg("event %u is out of order", i);
	/* Among equal times, any order will do. */
	g_array_sort(released, compare_seen);
	ck_assert(memcmp(released->data, made->data, made->len * sizeof(struct seen)) == 0);
}
END_TEST

START_TEST(one_cpus_events_of_equal_time_keep_their_order_across_batches)
{
	for (uint64_t i = 0; i < 100; i++)
		recording_event(sink, 0, START, i, &(struct shape){ 0 });
	time_merge_finish(merge);
	ck_assert_uint_eq(released->len, 100);
	for (uint64_t i = 0; i < 100; i++)
		ck_assert_uint_eq(g_array_index(released, struct seen, i).address, i);
}
END_TEST

START_TEST(an_event_behind_the_watermark_is_counted_and_not_dropped)
{
	recording_event(sink, 0, 20, 0, &(struct shape){ 0 });
	sink_watermark(sink, 30);
	recording_event(sink, 1, 10, 0, &(struct shape){ 0 });
	recording_event(sink, 1, 40, 0, &(struct shape){ 0 });
	time_merge_finish(merge);
	ck_assert_uint_eq(released->len, 3);
	ck_assert_uint_eq(time_merge_late(merge), 1);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("time_merge");
	TCase *cases = tcase_create("merge");

	tcase_add_checked_fixture(cases, set_up, tear_down);
	tcase_add_loop_test(cases, the_merge_of_256_cpus_equals_a_sort, 0, 10);
	tcase_add_test(cases, one_cpus_events_of_equal_time_keep_their_order_across_batches);
	tcase_add_test(cases, an_event_behind_the_watermark_is_counted_and_not_dropped);
	suite_add_tcase(suite, cases);
	return suite;
}
