/* SPDX-License-Identifier: MIT */
/* The reader of a BPF ring, on slots that no kernel wrote. */
#include "expect.h"
#include "memory_sink.h"
#include "source/bpf/ring.h"

#define N_SLOTS (1U << 16)
#define TOKEN 7

static const struct event_types types = { { [SLOT_KMALLOC] = 10, [SLOT_CACHE_ALLOC] = 11 } };

static struct slot *slots;
static struct ring_state *state;
static struct interner *interner;
static MemorySink *got;

static void set_up(void)
{
	slots = g_new0(struct slot, N_SLOTS);
	state = g_new0(struct ring_state, 1);
	got = memory_sink_new();
	interner = interner_new(&got->sink);
}

static void tear_down(void)
{
	interner_free(interner);
	memory_sink_free(got);
	g_free(state);
	g_free(slots);
}

static void put(struct slot slot)
{
	slot.sequence = state->head + 1;
	slots[state->head++] = slot;
}

static const struct batch *drain(void)
{
	struct intern_cache *cache = intern_cache_new(interner);
	struct slot_ring *ring = slot_ring_new(&(struct slot_ring_setup){
		0, state, slots, N_SLOTS, &types, 0, cache, &got->sink });

	slot_ring_drain(ring, true);
	slot_ring_flush(ring);
	slot_ring_free(ring);
	intern_cache_free(cache);
	ck_assert_uint_eq(got->batches->len, 1);
	return got->batches->pdata[0];
}

static const struct note *definition(uint32_t id)
{
	return got->notes->pdata[id - 1];
}

static bool describes(const struct shape *shape, const struct slot *slot)
{
	return shape->kind == (slot->address ? KMEM_ALLOC : KMEM_FAILURE) &&
	       shape->site == slot->site && shape->cgroup == slot->cgroup &&
	       shape->tid == slot->tid && shape->pid == slot->pid &&
	       shape->requested == slot->requested && shape->allocated == slot->allocated &&
	       shape->gfp == slot->gfp && shape->node == slot->node - 1 &&
	       shape->context == slot->flags && shape->type == types.of_slot[slot->type] &&
	       (slot->depth ? definition(shape->stack)->stack.frames[0] == slot[1].frames[0] :
			      !shape->stack);
}

START_TEST(a_slot_that_nearly_repeats_the_one_before_keeps_its_own_shape)
{
	enum {
		EVENTS = 20000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	const struct slot *next = slots;
	const struct batch *batch;
	uint32_t bits = 0;

#define BIT(number) (bits >> (number)&1)
	for (uint64_t time = 0; time < EVENTS; time++) {
		bits ^= 1U << below(random, 16);
		put((struct slot){ .time = time,
				   .address = BIT(0) << 12,
				   .site = BIT(1),
				   .cgroup = BIT(2),
				   .tid = BIT(3),
				   .pid = BIT(4),
				   .requested = BIT(5),
				   .allocated = BIT(6),
				   .gfp = BIT(7),
				   .node = BIT(8),
				   .flags = BIT(9),
				   .type = BIT(10),
				   .depth = BIT(11) });
		if (BIT(11))
			put((struct slot){ .frames = { BIT(12) } });
	}
	batch = drain();
	ck_assert_uint_eq(batch->n_events, EVENTS);
	for (uint32_t i = 0; i < EVENTS; i++, next += 1 + next->depth)
		if (!describes(&batch->shapes[batch->events[i].shape], next))
			ck_abort_msg("event %u has another's shape", i);
}
END_TEST

START_TEST(times_are_rounded_up_and_keep_their_order)
{
	static const uint64_t stamped[] = { 1600, 1601, 1615, 1616, 1617 };
	static const uint64_t stored[] = { 1600, 1616, 1616, 1616, 1632 };
	const struct batch *batch;

	for (size_t i = 0; i < G_N_ELEMENTS(stamped); i++)
		put((struct slot){ .time = stamped[i], .address = (i + 1) << 12 });
	batch = drain();
	for (size_t i = 0; i < G_N_ELEMENTS(stamped); i++) {
		ck_assert_uint_eq(batch->events[i].time, stored[i]);
		ck_assert_uint_eq(batch->events[i].address, (i + 1) << 12);
	}
}
END_TEST

START_TEST(a_cache_has_the_name_that_was_last_given_for_it)
{
	const struct slot event = { .address = 4096, .cache = TOKEN, .type = SLOT_CACHE_ALLOC };
	static const char *const names[] = { "dentry", "filp" };
	const struct batch *batch;

	put(event);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct slot name = { .cache = TOKEN, .type = SLOT_CACHE_NAME };

		g_strlcpy(name.name, names[i], sizeof(name.name));
		put(name);
		put(event);
	}
	batch = drain();
	ck_assert_uint_eq(batch->shapes[batch->events[0].shape].label, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		ck_assert_str_eq(
			definition(batch->shapes[batch->events[i + 1].shape].label)->label.text,
			names[i]);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("ring");
	TCase *cases = tcase_create("slots");

	tcase_add_checked_fixture(cases, set_up, tear_down);
	tcase_add_test(cases, a_slot_that_nearly_repeats_the_one_before_keeps_its_own_shape);
	tcase_add_test(cases, times_are_rounded_up_and_keep_their_order);
	tcase_add_test(cases, a_cache_has_the_name_that_was_last_given_for_it);
	suite_add_tcase(suite, cases);
	return suite;
}
