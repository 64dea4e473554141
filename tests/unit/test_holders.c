/* SPDX-License-Identifier: MIT */
/* The walk from the tasks, on structures that are broken, circular or missing. */
#include "expect.h"
#include "fake_tasks.h"
#include "source/holders/classes.h"

#define WEB 7
#define CHARGED_BYTES (FAKE_OBJECT_BYTES + 8)
#define SCRAMBLES 300
#define WORDS_IN_A_SCRAMBLE 400

struct tally_of_object {
	uint64_t count;
	double objects; /* how many of the kernel's its bytes are */
};

static struct tally_of_object held(FakeKernel *kernel, const char *object, scan_progress *progress)
{
	g_autoptr(Scan) scan =
		scan_run(&kernel->target, (struct scan_request){ SCAN_LIMITS }, NULL);
	struct tally_of_object tally = { 0 };
	struct walk *walk;

	scan->request.progress = progress;
	scan->kept = kept_new(scan->target);
	walk = walk_new(scan);
	processes_hold(walk);
	for (unsigned int i = 0; i < walk->rows->len; i++) {
		const struct holder_row *row = &g_array_index(walk->rows, struct holder_row, i);

		if (row->holder.pid == FAKE_PID && g_str_equal(row->object, object)) {
			tally.count += row->count;
			tally.objects += row->bytes / CHARGED_BYTES;
		}
	}
	walk_free(walk);
	return tally;
}

#define assert_held(kernel, object, things, kernel_objects)                   \
	do {                                                                  \
		struct tally_of_object tally = held(kernel, object, NULL);    \
		ck_assert_uint_eq(tally.count, things);                       \
		ck_assert_double_eq_tol(tally.objects, kernel_objects, 0.01); \
	} while (0)

static struct fake_tasks populate(FakeKernel *kernel)
{
	return fake_tasks_add(kernel, fake_memcg(kernel, WEB, true));
}

static void assert_all_is_found(FakeKernel *kernel)
{
	assert_held(kernel, "thread", 1, 2);
	assert_held(kernel, "eventfd", FAKE_EVENTFDS, 2 * FAKE_EVENTFDS);
	assert_held(kernel, "epoll set", 1, 2 + FAKE_EPOLL_ITEMS);
	assert_held(kernel, "unix socket", 1, 2 + FAKE_PACKETS);
	assert_held(kernel, "zombie", FAKE_ZOMBIES, FAKE_ZOMBIES);
	assert_held(kernel, "posix timer", FAKE_TIMERS, FAKE_TIMERS);
	assert_held(kernel, "open directory", 1, 1);
}

START_TEST(each_object_counts_once)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();

	populate(kernel);
	assert_all_is_found(kernel);
	assert_held(kernel, "seccomp filter", 1, 1);
}
END_TEST

/* The last link of each list leads to itself, to a removed link's poison, or to nowhere. */
START_TEST(a_list_that_does_not_end_at_its_head_counts_once)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	const struct fake_tasks made = populate(kernel);
	const uint64_t ends[] = { made.tasks, made.threads, made.zombies, made.packets,
				  made.timers };

	for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
		const uint64_t wrong[] = { ends[i], UINT64_C(0xdead000000000100), UINT64_MAX - 7 };

		fake_put(kernel, ends[i], 0, wrong[_i], sizeof(uint64_t));
	}
	assert_all_is_found(kernel);
}
END_TEST

START_TEST(a_tree_a_path_and_a_chain_may_run_in_circles)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	const struct fake_tasks made = populate(kernel);

	FAKE_SET(kernel, made.epoll_leaf, rb_node, rb_left, made.epoll_root);
	FAKE_SET(kernel, made.epoll_leaf, rb_node, rb_right, made.epoll_leaf);
	FAKE_SET(kernel, made.directory, dentry, d_parent,
		 fake_directory(kernel, made.directory, "below"));
	FAKE_SET(kernel, made.filter, seccomp_filter, prev, made.filter);
	assert_all_is_found(kernel);
	assert_held(kernel, "seccomp filter", 1, 1);
}
END_TEST

START_TEST(a_kernel_that_lacks_a_member_loses_that_class_alone)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();

	populate(kernel);
	FAKE_MEMBER(kernel, epitem, pwqlist).exists = false;
	for (enum object_class class = 0; class < N_CLASSES; class ++)
		ck_assert_int_eq(!!members_lacking(kernel->target.layout.members, class),
				 class == CLASS_EPOLL);
	assert_held(kernel, "epoll set", 1, 1);
	assert_held(kernel, "unix socket", 1, 2 + FAKE_PACKETS);
}
END_TEST

static bool says_stop(double done, void *data)
{
	return false;
}

/* The table of descriptors claims to go on through all of memory. */
START_TEST(a_long_walk_can_be_interrupted)
{
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	const struct fake_tasks made = populate(kernel);
	uint64_t task = made.tasks - FAKE_MEMBER(kernel, task_struct, tasks).offset;
	uint64_t table = kernel_follow(&kernel->memory, task,
				       FAKE_MEMBER(kernel, task_struct, files).offset) +
			 FAKE_MEMBER(kernel, files_struct, fdtab).offset;

	FAKE_SET(kernel, table, fdtable, max_fds, UINT32_MAX);
	ck_assert_uint_eq(held(kernel, "posix timer", NULL).count, FAKE_TIMERS);
	ck_assert_uint_eq(held(kernel, "posix timer", says_stop).count, 0);
}
END_TEST

/* Words all over become pointers into other objects. The walk ends, and stays within the kernel. */
START_TEST(any_pointer_may_lead_anywhere)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(FakeKernel) kernel = fake_kernel_new();
	const struct fake_tasks made = populate(kernel);
	size_t bytes = made.objects * FAKE_OBJECT_BYTES;
	uint8_t *objects = kernel->frames + FAKE_TASKS_FRAME * FAKE_PAGE;
	g_autofree uint8_t *sound = g_memdup2(objects, bytes);
	unsigned int intact = 0;

	for (int round = 0; round < SCRAMBLES; round++) {
		memcpy(objects, sound, bytes);
		for (int i = 0; i < WORDS_IN_A_SCRAMBLE; i++)
			fake_put(kernel, made.first_object,
				 g_rand_int_range(random, 0, (int)bytes / 8) * 8,
				 made.first_object +
					 (uint64_t)g_rand_int_range(random, 0, (int)bytes / 16) *
						 16,
				 sizeof(uint64_t));
		intact += held(kernel, "zombie", NULL).count == FAKE_ZOMBIES;
	}
	/* So the scrambles did reach what the walk reads, and it did get that far. */
	ck_assert_uint_gt(intact, 0);
	ck_assert_uint_lt(intact, SCRAMBLES);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("holders");
	TCase *cases = tcase_create("all");

	tcase_add_test(cases, each_object_counts_once);
	tcase_add_loop_test(cases, a_list_that_does_not_end_at_its_head_counts_once, 0, 3);
	tcase_add_test(cases, a_tree_a_path_and_a_chain_may_run_in_circles);
	tcase_add_test(cases, a_kernel_that_lacks_a_member_loses_that_class_alone);
	tcase_add_test(cases, a_long_walk_can_be_interrupted);
	tcase_add_test(cases, any_pointer_may_lead_anywhere);
	suite_add_tcase(suite, cases);
	return suite;
}
