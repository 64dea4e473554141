/* SPDX-License-Identifier: MIT */
/*
 * The bundle's bin/kmem. It is linked statically, and starts kmem through the bundle's own dynamic
 * loader and libraries. A variable such as LD_LIBRARY_PATH would also reach the command that kmem
 * records, and a kmem that was static itself could load no plugin.
 */
#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The loader is called kmem too, because a process takes the name of the file that it runs. */
#define LOADER "loader/kmem"
#define PROGRAM "libexec/kmem"

static char *join(const char *directory, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", directory, name) < 0)
		err(EXIT_FAILURE, "cannot start");
	return path;
}

static void run(const char *top, int n_arguments, char **arguments)
{
	char *first[] = { join(top, LOADER), "--inhibit-cache", "--library-path", "$ORIGIN/../lib",
			  join(top, PROGRAM) };
	size_t n_first = sizeof(first) / sizeof(*first);
	char **words = calloc(n_first + n_arguments + 1, sizeof(*words));

	if (!words)
		err(EXIT_FAILURE, "cannot start");
	memcpy(words, first, sizeof(first));
	memcpy(words + n_first, arguments, n_arguments * sizeof(*words));
	execv(words[0], words);
	warn("cannot run %s", words[0]);
	fputs("      Keep the bundle's folder whole. To have kmem elsewhere, link to its bin/kmem.\n",
	      stderr);
	exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		err(EXIT_FAILURE, "/proc must be mounted, to find the bundle's folder");
	run(dirname(dirname(self)), argc > 0 ? argc - 1 : 0, argv + 1);
}
