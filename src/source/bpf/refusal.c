/* SPDX-License-Identifier: MIT */
#include "source/bpf/refusal.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "host/access.h"

/* The kernel's own code for "not supported", which the C library does not know. */
#define ENOTSUPP 524

/* The verifier gives its objection, and then a line that begins with the instructions it read. */
static char *find_objection(const char *log)
{
	const char *totals = g_strrstr(log, "\nprocessed ");
	const char *start;

	if (!totals || g_str_has_prefix(totals, "\nprocessed 0 "))
		return NULL;
	start = memrchr(log, '\n', totals - log);
	start = start ? start + 1 : log;
	return g_strndup(start, totals - start);
}

/* The verifier is what knows the helpers of a kernel. Its words for a missing one have changed. */
static bool is_about_a_missing_helper(const char *objection)
{
	return g_regex_match_simple(
		"^((invalid|unknown) func|program of this type cannot use helper) ", objection, 0,
		0);
}

bool refusal_explain(GError **error, int reason, bool hooks, const char *log)
{
	const char *what = hooks ? "function tracing" : "BPF";
	g_autofree char *objection = find_objection(log);

	/* Lockdown works by taking helpers away, so it is the verifier that objects. */
	if (access_is_locked_down())
		return fail(error, "the kernel's lockdown policy forbids %s", what);
	if (objection && is_about_a_missing_helper(objection))
		return fail(error, "this kernel lacks the helper%s, which kmem's %s",
			    strrchr(objection, ' '), hooks ? "hooks use" : "program uses");
	if (objection && reason != ENOTSUPP)
		return fail(error,
			    "the verifier rejected kmem's %s, which is a bug in kmem: %s\n"
			    "Please report it, with what KMEM_BPF_DEBUG=1 kmem check prints.",
			    hooks ? "hooks" : "program", objection);
	if (reason == EPERM || reason == EACCES)
		return fail(error, "a security policy of this host forbids %s", what);
	/* EBUSY comes where a function does not begin with the room for a hook. */
	if (hooks && (reason == ENOTSUPP || reason == EOPNOTSUPP || reason == EBUSY))
		return fail(error, "this kernel has no fentry");
	return fail(error, "cannot set up %s: %s", what,
		    g_strerror(reason == ENOTSUPP ? EOPNOTSUPP : reason));
}
