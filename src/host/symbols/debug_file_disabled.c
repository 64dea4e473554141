/* SPDX-License-Identifier: MIT */
/* Stands in for debug_file.c in a build without libdw, where no file can be opened. */
#include "base/error.h"
#include "host/symbols/debug_file.h"

bool debug_files_are_supported(GError **error)
{
	return fail(error,
		    "this kmem was built without libdw, and so reads no debug information\n"
		    "Use --offsets and the kernel's faddr2line, or build with -Dlibdw=enabled.");
}

DebugFile *debug_file_open(const char *path, GError **error)
{
	debug_files_are_supported(error);
	return NULL;
}

void debug_file_free(DebugFile *file)
{
}

const char *debug_file_build_id(const DebugFile *file)
{
	g_assert_not_reached();
}

bool debug_file_has_lines(const DebugFile *file)
{
	g_assert_not_reached();
}

bool debug_file_fits(DebugFile *file, const GPtrArray *symbols)
{
	g_assert_not_reached();
}

void debug_file_place(DebugFile *file, const GPtrArray *symbols, struct catalog *catalog)
{
	g_assert_not_reached();
}
