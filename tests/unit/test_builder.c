/* SPDX-License-Identifier: MIT */
#include "expect.h"
#include "memory_sink.h"
#include "model/builder.h"

static MemorySink *got;
static struct builder *builder;

static void set_up(void)
{
	got = memory_sink_new();
	builder = builder_new(0, &got->sink);
}

static void tear_down(void)
{
	builder_free(builder);
	memory_sink_free(got);
}

START_TEST(shapes_that_differ_in_any_one_member_stay_apart)
{
	static const struct shape shapes[] = {
		{ 0 },
		{ .site = 1 },
		{ .cgroup = 1 },
		{ .gfp = 1 },
		{ .requested = 1 },
		{ .allocated = 1 },
		{ .pid = 1 },
		{ .tid = 1 },
		{ .label = 1 },
		{ .stack = 1 },
		{ .node = 1 },
		{ .type = 1 },
		{ .kind = 1 },
		{ .context = 1 },
		{ .charge = 1 },
		{ .attributes[0] = 1 },
		{ .attributes[1] = 1 },
		{ .attributes[2] = 1 },
		{ .attributes[3] = 1 },
	};
	const struct batch *batch;

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(shapes); i++)
		builder_add(builder, i, 0, &shapes[i % G_N_ELEMENTS(shapes)]);
	builder_flush(builder);
	batch = got->batches->pdata[0];
	ck_assert_uint_eq(batch->n_shapes, G_N_ELEMENTS(shapes));
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(shapes); i++)
		ck_assert_uint_eq(batch->events[i].shape, i % G_N_ELEMENTS(shapes));
}
END_TEST

START_TEST(marks_give_the_right_shape_through_disorder_and_full_batches)
{
	enum {
		EVENTS = 200000,
		SITES = 300
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct shape_mark marks[SITES] = { 0 };
	unsigned int repeats = 0;
	unsigned int seen = 0;

	for (uint64_t i = 0; i < EVENTS; i++) {
		uint64_t site = below(random, SITES);
		uint64_t time = 10 * i + below(random, 12);

		if (builder_repeat(builder, time, site, marks[site]))
			repeats++;
		else
			marks[site] =
				builder_add(builder, time, site, &(struct shape){ .site = site });
		if (!below(random, 50000))
			builder_flush(builder);
	}
	builder_flush(builder);
	for (unsigned int i = 0; i < got->batches->len; i++) {
		const struct batch *batch = got->batches->pdata[i];

		for (uint32_t j = 0; j < batch->n_events; j++, seen++) {
			const struct event *event = &batch->events[j];

			if (event->shape >= batch->n_shapes ||
			    batch->shapes[event->shape].site != event->address ||
			    (j && event[-1].time > event->time))
				ck_abort_msg("event %u of batch %u is wrong", j, i);
		}
	}
	ck_assert_uint_eq(seen, EVENTS);
	ck_assert_uint_gt(repeats, EVENTS * 9 / 10);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("builder");
	TCase *cases = tcase_create("batches");

	tcase_add_checked_fixture(cases, set_up, tear_down);
	tcase_add_test(cases, shapes_that_differ_in_any_one_member_stay_apart);
	tcase_add_test(cases, marks_give_the_right_shape_through_disorder_and_full_batches);
	suite_add_tcase(suite, cases);
	return suite;
}
