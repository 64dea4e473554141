/* SPDX-License-Identifier: MIT */
/* How the process ends when GLib aborts. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "cli/say.h"
#include "cli/sudden_exit.h"
#include "suite.h"

/* A sanitizer's allocator does not survive a limit on memory. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define CAN_LIMIT_MEMORY
#define TOO_LARGE (64 << 20)

static void limit_memory(void)
{
	sudden_exit_catch_aborts();
	ck_assert_int_eq(setrlimit(RLIMIT_DATA, &(struct rlimit){ TOO_LARGE, TOO_LARGE }), 0);
}

START_TEST(an_allocation_without_memory_exits_with_a_failure)
{
	limit_memory();
	ck_assert_ptr_nonnull(g_strnfill(TOO_LARGE, ' '));
}
END_TEST

START_TEST(a_slice_without_memory_exits_with_a_failure)
{
	limit_memory();
	for (size_t held = 0; held < TOO_LARGE; held += sizeof(GList))
		g_slice_new(GList);
}
END_TEST
#endif

START_TEST(any_other_abort_stays_an_abort)
{
	sudden_exit_catch_aborts();
	errno = 0;
	abort();
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("sudden_exit");
	TCase *cases = tcase_create("aborts");

#ifdef CAN_LIMIT_MEMORY
	tcase_add_exit_test(cases, an_allocation_without_memory_exits_with_a_failure, EXIT_FAILED);
	tcase_add_exit_test(cases, a_slice_without_memory_exits_with_a_failure, EXIT_FAILED);
#endif
	tcase_add_test_raise_signal(cases, any_other_abort_stays_an_abort, SIGABRT);
	suite_add_tcase(suite, cases);
	return suite;
}
