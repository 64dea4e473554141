/* SPDX-License-Identifier: MIT */
/* Whose fault it is that BPF was refused. */
#include <errno.h>

#include "expect.h"
#include "source/bpf/refusal.h"

#define REJECTED                                              \
	"31: (27) r1 *= 3\n"                                  \
	"R1 pointer arithmetic with *= operator prohibited\n" \
	"processed 30 insns (limit 1000000) max_states_per_insn 0\n"
#define OBJECTION(text) "9: (85) call 181\n" text "\nprocessed 9 insns (limit 1000000)\n"
#define NEVER_BEGUN "attach_btf_id 7 is not a function\nprocessed 0 insns (limit 1000000)\n"

static const struct {
	int reason;
	bool hooks;
	const char *log;
	const char *says;
} refusals[] = {
	{ EACCES, false, REJECTED, "a bug in kmem: R1 pointer arithmetic" },
	{ EINVAL, true, REJECTED, "hooks, which is a bug in kmem" },
	{ EINVAL, true, OBJECTION("invalid func unknown#181"), "lacks the helper unknown#181" },
	{ EINVAL, false, OBJECTION("unknown func bpf_loop#181"), "lacks the helper bpf_loop#181" },
	{ EINVAL, false, OBJECTION("program of this type cannot use helper bpf_loop#181"),
	  "lacks the helper bpf_loop#181" },
	{ EACCES, false, "", "policy of this host forbids BPF" },
	{ EPERM, true, NEVER_BEGUN, "policy of this host forbids function tracing" },
	{ 524, true, "", "has no fentry" },
	{ ENOMEM, false, "", "Cannot allocate memory" },
};

START_TEST(the_verifier_a_policy_and_the_kernel_are_told_apart)
{
	g_autoptr(GError) error = NULL;

	refusal_explain(&error, refusals[_i].reason, refusals[_i].hooks, refusals[_i].log);
	assert_contains(error->message, refusals[_i].says);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("refusal");
	TCase *cases = tcase_create("messages");

	tcase_add_loop_test(cases, the_verifier_a_policy_and_the_kernel_are_told_apart, 0,
			    G_N_ELEMENTS(refusals));
	suite_add_tcase(suite, cases);
	return suite;
}
