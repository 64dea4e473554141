/* SPDX-License-Identifier: MIT */
#include "cmd/cmd.h"
#include "report/report_job.h"

#define DOCUMENTS DOCUMENT_ANY

int cmd_info(char **argv, GError **error)
{
	static const struct usage usage = {
		"[FILE]", "Says where and how a capture was made, and what it lacks.", 0, 1
	};
	char *input = NULL, *format_name = NULL;
	gboolean strict = FALSE;
	struct import_options import = { 0 };
	g_autofree char *formats = printer_format_names(DOCUMENTS);
	g_autoptr(Options) options = options_new();
	g_autoptr(ReportJob) job = NULL;
	const struct format *format = NULL;

	options_add(options,
		    (struct option_entry[]){
			    OPTION_TEXT("input", 'i', &input, "FILE",
					"a capture or a perf.data (" DEFAULT_CAPTURE ")"),
			    OPTION_FLAG("strict", 0, &strict, "exit with 3 if data is missing"),
			    OPTION_TEXT("format", 0, &format_name, "FORMAT", formats),
			    { NULL },
		    });
	import_options_add(options, &import);
	if (!options_parse(options, &usage, argv, error) ||
	    !printer_parse_format(format_name, DOCUMENTS, &format, error))
		return EXIT_DONE;
	job = report_job_open_one(input, options->operands, &import, error);
	if (!job || !report_job_analyse(job, &view_info, error))
		return EXIT_FAILED;
	return report_job_print(job, (struct view_options){ 0 }, format, NULL, strict, error);
}
