/* SPDX-License-Identifier: MIT */
/* An allocation gets the name, namespaces and cgroup that its task had at that time. */
#include "expect.h"
#include "model/builder.h"
#include "model/tasks.h"
#include "recording.h"

#define V1_WEB CGROUP_KEY(1, 7)

static struct draft draft;
static struct builder *builder;
static uint64_t next_address;

static void begin(void)
{
	draft = draft_begin();
	builder = builder_new(0, draft.sink);
	recording_define(draft.sink, "6.12.0");
}

/* All events are in one batch, so that a task's share one shape whatever happens to it. */
static void allocate(uint64_t time, uint32_t tid, unsigned int count)
{
	while (count--)
		builder_add(builder, START + time, HEAP + (next_address += 64),
			    &(struct shape){ .cgroup = CGROUP_ROOT,
					     .allocated = 64,
					     .pid = tid,
					     .tid = tid,
					     .kind = KMEM_ALLOC });
}

static Report *end(const char *sort)
{
	g_autoptr(GByteArray) capture = NULL;

	builder_flush(builder);
	builder_free(builder);
	capture = draft_finish(&draft);
	return report_new(capture->data, capture->len, sort, NULL);
}

static void name(uint64_t time, uint32_t tid, const char *comm)
{
	sink_note(draft.sink, NOTE(NOTE_COMM, task, START + time, tid, tid, .comm = comm));
}

static void enter(uint64_t time, uint32_t tid, uint64_t first)
{
	uint64_t inodes[N_NAMESPACES];

	for (size_t i = 0; i < N_NAMESPACES; i++)
		inodes[i] = first + i;
	sink_note(draft.sink, NOTE(NOTE_NAMESPACES, task, START + time, tid, tid, .ns_device = 4,
				   .n_namespaces = N_NAMESPACES, .namespaces = inodes));
}

static void spawn(uint64_t time, uint32_t pid, uint32_t tid, uint32_t parent)
{
	sink_note(draft.sink, NOTE(NOTE_FORK, task, START + time, pid, tid, .parent_tid = parent));
}

static void quit(uint64_t time, uint32_t tid)
{
	sink_note(draft.sink, NOTE(NOTE_EXIT, task, START + time, tid, tid));
}

START_TEST(each_namespace_has_its_key)
{
	static const char names[] = "netns,utsns,ipcns,pidns,userns,mntns,cgroupns,cgroup_id";
	g_autoptr(Report) report = NULL;

	enter(0, 10, 250);
	allocate(1, 10, 1);
	report = end(names);
	assert_rows(report, names, "250 251 252 253 254 255 256 4/0x100\n");
}
END_TEST

START_TEST(namespaces_change_at_their_time_whatever_the_order_of_arrival)
{
	g_autoptr(Report) report = NULL;

	enter(20, 10, 300);
	enter(10, 10, 200);
	enter(0, 10, 100);
	allocate(9, 10, 3);
	allocate(10, 10, 2);
	allocate(21, 10, 1);
	report = end("netns");
	assert_rows(report, "netns,allocs", "100 3\n200 2\n300 1\n");
}
END_TEST

START_TEST(a_child_inherits_from_the_time_of_its_fork)
{
	g_autoptr(Report) report = NULL;

	name(0, 10, "shell");
	enter(0, 10, 100);
	spawn(10, 11, 11, 10);
	enter(20, 10, 200);
	allocate(30, 11, 2);
	name(40, 11, "grep");
	allocate(50, 11, 1);
	report = end("comm,netns");
	assert_rows(report, "comm,netns,allocs", "shell 100 2\ngrep 100 1\n");
}
END_TEST

START_TEST(a_reused_pid_keeps_nothing_of_the_earlier_task)
{
	g_autoptr(Report) report = NULL;

	name(0, 11, "old");
	enter(0, 11, 100);
	allocate(1, 11, 2);
	quit(10, 11);
	spawn(20, 11, 11, 999);
	allocate(30, 11, 1);
	report = end("comm,netns");
	assert_rows(report, "comm,netns,allocs", "old 100 2\n[unknown]  1\n");
}
END_TEST

START_TEST(an_earlier_tasks_exit_does_not_end_its_successor)
{
	g_autoptr(Report) report = NULL;

	name(0, 10, "parent");
	name(0, 11, "old");
	quit(10, 11);
	allocate(11, 11, 2);
	spawn(20, 11, 11, 10);
	name(60 * SECOND, 12, "bystander");
	allocate(61 * SECOND, 11, 1);
	report = end("comm");
	assert_rows(report, "comm,allocs", "old 2\nparent 1\n");
}
END_TEST

START_TEST(a_leader_takes_its_threads_into_a_v1_cgroup_but_not_its_children)
{
	g_autoptr(Report) report = NULL;

	sink_note(draft.sink, NOTE(NOTE_CGROUP, cgroup, V1_WEB, 0, "/v1/web"));
	name(0, 10, "leader");
	spawn(1, 10, 11, 10);
	spawn(1, 12, 12, 10);
	allocate(5, 11, 3);
	sink_note(draft.sink, NOTE(NOTE_MEMBERSHIP, task, START + 10, 0, 10, .cgroup = V1_WEB));
	allocate(20, 11, 2);
	allocate(20, 12, 1);
	report = end("tid,cgroup");
	assert_rows(report, "tid,cgroup,allocs", "11 / 3\n11 /v1/web 2\n12 / 1\n");
}
END_TEST

START_TEST(tasks_that_have_exited_do_not_pile_up)
{
	struct tasks *tasks = tasks_new();

	for (uint64_t tid = 1; tid <= 1000; tid++) {
		tasks_apply(tasks, NOTE(NOTE_FORK, task, tid * SECOND, tid, tid));
		tasks_apply(tasks, NOTE(NOTE_EXIT, task, tid * SECOND + 1, tid, tid));
	}
	ck_assert_ptr_nonnull(tasks_find(tasks, 1000));
	ck_assert_uint_lt(g_hash_table_size(tasks->by_tid), 100);
	ck_assert_uint_lt(tasks->exits->len, 100);
	tasks_free(tasks);
}
END_TEST

/* Were a move to look at every task, or at every thread, this would take many minutes. */
START_TEST(many_moves_among_many_tasks_reach_the_right_threads)
{
	const uint32_t count = 300000;
	struct tasks *tasks = tasks_new();

	for (uint32_t tid = 1; tid <= count; tid++)
		tasks_apply(tasks,
			    NOTE(NOTE_COMM, task, 1, tid % 2 ? 1 : tid, tid, .comm = "task"));
	for (uint32_t move = 1; move <= count; move++)
		tasks_apply(tasks, NOTE(NOTE_MEMBERSHIP, task, 2, 0, move % 2 ? 1 : move,
					.cgroup = CGROUP_KEY(1, move)));
	ck_assert_uint_eq(tasks_find(tasks, 3)->cgroups[1], CGROUP_KEY(1, count - 1));
	ck_assert_uint_eq(tasks_find(tasks, 4)->cgroups[1], CGROUP_KEY(1, 4));
	tasks_free(tasks);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("tasks");
	TCase *reports = tcase_create("reports");
	TCase *table = tcase_create("table");

	tcase_add_checked_fixture(reports, begin, NULL);
	tcase_add_test(reports, each_namespace_has_its_key);
	tcase_add_test(reports, namespaces_change_at_their_time_whatever_the_order_of_arrival);
	tcase_add_test(reports, a_child_inherits_from_the_time_of_its_fork);
	tcase_add_test(reports, a_reused_pid_keeps_nothing_of_the_earlier_task);
	tcase_add_test(reports, an_earlier_tasks_exit_does_not_end_its_successor);
	tcase_add_test(reports, a_leader_takes_its_threads_into_a_v1_cgroup_but_not_its_children);
	tcase_add_test(table, tasks_that_have_exited_do_not_pile_up);
	suite_add_tcase(suite, reports);
	tcase_add_test(table, many_moves_among_many_tasks_reach_the_right_threads);
	suite_add_tcase(suite, table);
	return suite;
}
