/* SPDX-License-Identifier: MIT */
#include <locale.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/nearest.h"
#include "cli/sudden_exit.h"
#include "cmd/cmd.h"
#include "config.h"
#include "parser/protocol.h"
#include "parser/serve.h"

/*
 * Batches are just under a megabyte, and come and go too fast to be given back to the kernel each
 * time.
 */
#define MMAP_THRESHOLD (2 << 20)
#define TRIM_THRESHOLD (32 << 20)

static const struct {
	const char *name;
	subcommand *run;
	const char *help;
} subcommands[] = {
	{ "snapshot", cmd_snapshot, "show who holds the kernel's memory now" },
	{ "record", cmd_record, "record the kernel's allocations to a file" },
	{ "report", cmd_report, "show who allocated, wasted and still holds memory" },
	{ "top", cmd_top, "show that report live" },
	{ "stat", cmd_stat, "count allocations by cgroup, at little cost" },
	{ "watch", cmd_watch, "run as a service: metrics, history and the call paths of leaks" },
	{ "diff", cmd_diff, "compare two captures" },
	{ "import", cmd_import, "turn a perf.data into a capture" },
	{ "script", cmd_script, "print every event" },
	{ "info", cmd_info, "say how a capture was made, and what it lacks" },
	{ "list", cmd_list, "list the keys, metrics and decoders" },
	{ "check", cmd_check, "check what this host allows kmem to do" },
};

static void print_help(FILE *out)
{
	fputs("Usage: kmem SUBCOMMAND [OPTION]...\n"
	      "Says which container, through which kernel code, holds kernel memory.\n\n",
	      out);
	for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++)
		fprintf(out, "  %-10s%s\n", subcommands[i].name, subcommands[i].help);
	fputs("\nTo begin: sudo kmem snapshot. For the code: sudo kmem record -d 10, then kmem report.\n"
	      "`kmem SUBCOMMAND --help` lists the options, and `kmem --version` the version.\n",
	      out);
}

static int dispatch(char **argv, GError **error)
{
	struct nearest nearest = { .word = argv[0] };
	g_autofree char *guess = NULL;

	if (!argv[0]) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	/* Only kmem itself runs this. */
	if (g_str_equal(argv[0], PARSER_COMMAND) && !argv[1])
		_exit(parser_serve(STDIN_FILENO) ? EXIT_DONE : EXIT_FAILED);
	if (g_str_equal(argv[0], "help") && argv[1])
		return dispatch((char *[]){ argv[1], "--help", NULL }, error);
	if (g_strv_contains((const char *[]){ "--help", "-h", "help", NULL }, argv[0])) {
		print_help(stdout);
		return EXIT_DONE;
	}
	if (g_strv_contains((const char *[]){ "--version", "-V", "version", NULL }, argv[0])) {
		puts("kmem " KMEM_VERSION);
		return EXIT_DONE;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(subcommands); i++) {
		if (g_str_equal(argv[0], subcommands[i].name))
			return subcommands[i].run(argv, error);
		nearest_consider(&nearest, subcommands[i].name);
	}
	guess = nearest_suggestion(&nearest);
	return fail_usage(error, "unknown subcommand '%s'\n%s`kmem --help` lists them.", argv[0],
			  guess);
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	int status;

	/* The character set alone: numbers and messages are the same everywhere. */
	setlocale(LC_CTYPE, "");
	signal(SIGXFSZ, SIG_IGN);
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
	mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD);
	sudden_exit_catch_aborts();

	status = dispatch(argv + (argc > 0), &error);
	if (!error && (fflush(stdout) != 0 || ferror(stdout)))
		fail_errno(&error, NULL, "cannot write standard output");
	if (!error)
		return status;
	say("%s", error->message);
	return g_error_matches(error, KMEM_ERROR, KMEM_ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILED;
}
