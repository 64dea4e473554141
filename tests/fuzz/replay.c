/* SPDX-License-Identifier: MIT */
/* Stands in for libFuzzer: runs a target once on each file of a directory. */
#include <glib.h>
#include <stdlib.h>

#include "fuzz.h"

int main(int argc, char **argv)
{
	g_autoptr(GDir) directory = argc == 2 ? g_dir_open(argv[1], 0, NULL) : NULL;
	unsigned int count = 0;

	for (const char *name; directory && (name = g_dir_read_name(directory)); count++) {
		g_autofree char *path = g_build_filename(argv[1], name, NULL);
		g_autofree char *contents = NULL;
		g_autofree uint8_t *exact = NULL;
		size_t size;

		g_printerr("%s\n", path);
		if (!g_file_get_contents(path, &contents, &size, NULL))
			return EXIT_FAILURE;
		/* Without GLib's final NUL, so that a sanitizer sees a read past the end. */
		exact = g_memdup2(contents, size);
		LLVMFuzzerTestOneInput(exact, size);
	}
	if (!count)
		g_printerr("Usage: %s DIRECTORY, which holds at least one input\n", argv[0]);
	return count ? EXIT_SUCCESS : EXIT_FAILURE;
}
