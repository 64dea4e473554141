/* SPDX-License-Identifier: MIT */
#include <unistd.h>

#include "cli/outfile.h"
#include "cmd/cmd.h"
#include "report/input.h"

int cmd_import(char **argv, GError **error)
{
	static const struct usage usage = {
		"PERF_DATA", "Turns a perf.data into a capture, which is smaller and stands alone.",
		1, 1
	};
	struct import_options import = { 0 };
	char *output = NULL;
	g_autoptr(Options) options = options_new();
	g_autoptr(Outfile) outfile = NULL;
	uint64_t events = 0;

	options_add(options, (struct option_entry[]){
				     OPTION_TEXT("output", 'o', &output, "FILE",
						 "the capture to write (" DEFAULT_CAPTURE ")"),
				     { NULL },
			     });
	import_options_add(options, &import);
	if (!options_parse(options, &usage, argv, error))
		return EXIT_DONE;
	outfile = outfile_open_capture(output ? output : DEFAULT_CAPTURE, error);
	if (!outfile ||
	    !input_convert(options->operands[0], &import, fileno(outfile->stream), outfile->name,
			   &events, error) ||
	    !outfile_publish(outfile, true, error))
		return EXIT_FAILED;
	say("wrote %" G_GUINT64_FORMAT " events to %s", events, outfile->name);
	return EXIT_DONE;
}
