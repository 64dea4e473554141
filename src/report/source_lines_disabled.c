/* SPDX-License-Identifier: MIT */
/* Stands in for source_lines.c in a build without libdw. */
#include "base/error.h"
#include "report/source_lines.h"

bool source_lines_load(const GPtrArray *inputs, const Plan *plan, char **given, GError **error)
{
	if (!query_uses(&plan->query, BY_SRCLINE) &&
	    (!given || g_strv_contains((const char *const *)given, "none")))
		return true;
	return fail(error,
		    "this kmem was built without libdw, and so reads no debug information\n"
		    "Use --offsets and the kernel's faddr2line, or build with -Dlibdw=enabled.");
}
