/* SPDX-License-Identifier: MIT */
/* The reader of the kernel's log, on records in the forms that kernels write. */
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/memory/oom_log.h"
#include "suite.h"

#define USAGE "6,1,1,-;memory: usage 16384kB, limit 16384kB, failcnt 9"
#define CONSTRAINT "6,1,1,-;oom-kill:constraint=X,nodemask=(null),cpuset=/,mems_allowed=0,"
#define KILLED(pid, comm) \
	"3,1,1,-;Memory cgroup out of memory: Killed process " #pid " (" comm ") total-vm:1kB"

/* The caller frees it. */
static struct oom_log *log_of(const char *const *records)
{
	int ends[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends), 0);
	for (; *records; records++)
		ck_assert_int_gt(dprintf(ends[1], "%s\n", *records), 0);
	close(ends[1]);
	return oom_log_new(ends[0]);
}

#define LOG_OF(...) log_of((const char *const[]){ __VA_ARGS__, NULL })

static void assert_kill(struct oom_log *log, uint64_t pid, const char *expected)
{
	g_autofree struct note *note = oom_log_take(log, pid);
	g_autofree char *found =
		note ? g_strdup_printf("%s|%s|%s|%" G_GUINT64_FORMAT "|%" G_GUINT64_FORMAT,
				       note->oom_kill.comm, note->oom_kill.path,
				       note->oom_kill.limited, note->oom_kill.limit,
				       note->oom_kill.kernel_bytes) :
		       NULL;

	ck_assert_pstr_eq(found, expected);
}

START_TEST(the_figures_may_come_as_lines_or_as_one_record_or_from_cgroup_v1)
{
	struct oom_log *log = LOG_OF(
		USAGE, "6,1,1,-;kernel 1000", "6,1,1,-;kernel_stack 7", "6,1,1,-;sock 24",
		CONSTRAINT "oom_memcg=/pod,task_memcg=/pod/a,task=a,pid=1,uid=0", KILLED(1, "a"),
		USAGE, "6,1,1,-;anon 5\\x0akernel 2000\\x0asock 48\\x0ashmem 0",
		CONSTRAINT "oom_memcg=/b,task_memcg=/b,task=b,pid=2,uid=0", KILLED(2, "b"), USAGE,
		"6,1,1,-;kmem: usage 3kB, limit 9007199254740988kB, failcnt 0",
		CONSTRAINT "oom_memcg=/c,task_memcg=/c,task=c,pid=3,uid=0", KILLED(3, "c"));

	assert_kill(log, 2, "b|/b|/b|16777216|2048");
	assert_kill(log, 1, "a|/pod/a|/pod|16777216|1024");
	assert_kill(log, 3, "c|/c|/c|16777216|3072");
	assert_kill(log, 3, NULL);
	oom_log_free(log);
}
END_TEST

START_TEST(a_kill_takes_nothing_from_the_report_before_it)
{
	struct oom_log *log = LOG_OF(
		USAGE, CONSTRAINT "oom_memcg=/a,task_memcg=/a,task=a,pid=1,uid=0", KILLED(1, "a"),
		KILLED(2, "b"), USAGE, CONSTRAINT "global_oom,task_memcg=/c,task=c,pid=3,uid=0",
		"3,1,1,-;Out of memory: Killed process 3 (c) total-vm:1kB");

	assert_kill(log, 2, "b|||0|0");
	assert_kill(log, 3, "c|/c|/|0|0");
	oom_log_free(log);
}
END_TEST

START_TEST(names_stay_names_and_programs_cannot_log_a_kill)
{
	struct oom_log *log =
		LOG_OF(USAGE, "6,1,1,-;[  7]  0  7  x\\x0akernel 99\\x0a",
		       CONSTRAINT
		       "oom_memcg=/a\\x5cx2d,task_memcg=/a\\x5cx2d/\\xc3\\xa9,task=x,pid=7,uid=0",
		       KILLED(7, "x) y\\x0a("),
		       "11,1,1,-;Out of memory: Killed process 8 (y) total-vm:1kB");

	assert_kill(log, 7, "x) y\n(|/a\\x2d/\xc3\xa9|/a\\x2d|16777216|0");
	assert_kill(log, 8, NULL);
	oom_log_free(log);
}
END_TEST

START_TEST(a_groups_first_victim_counts_once_and_the_others_get_its_cgroup)
{
	struct oom_log *log = LOG_OF(
		USAGE, "6,1,1,-;kernel 1000",
		CONSTRAINT "oom_memcg=/a,task_memcg=/a,task=a,pid=1,uid=0", KILLED(1, "a"),
		"6,1,1,-;Tasks in /a are going to be killed due to memory.oom.group set",
		KILLED(2, "b"), KILLED(1, "a"),
		"3,1,9000000,-;Memory cgroup out of memory: Killed process 3 (c) total-vm:1kB");

	assert_kill(log, 1, "a|/a|/a|16777216|1000");
	assert_kill(log, 1, NULL);
	assert_kill(log, 2, "b|/a||0|0");
	assert_kill(log, 3, "c|||0|0");
	oom_log_free(log);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("oom_log");
	TCase *cases = tcase_create("oom_log");

	tcase_add_test(cases, the_figures_may_come_as_lines_or_as_one_record_or_from_cgroup_v1);
	tcase_add_test(cases, a_kill_takes_nothing_from_the_report_before_it);
	tcase_add_test(cases, names_stay_names_and_programs_cannot_log_a_kill);
	tcase_add_test(cases, a_groups_first_victim_counts_once_and_the_others_get_its_cgroup);
	suite_add_tcase(suite, cases);
	return suite;
}
