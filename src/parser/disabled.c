/* SPDX-License-Identifier: MIT */
/* Stands for the parser in a build without it. */
#include "base/error.h"
#include "parser/serve.h"

bool parser_is_built(GError **error)
{
	return fail(error, "this kmem was built without user stacks\n"
			   "Build it with libdw, libiberty and libseccomp, or use the bundle.");
}

bool parser_serve(int socket)
{
	return false;
}
