/* SPDX-License-Identifier: MIT */
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/writer.h"
#include "cli/signals.h"
#include "cmd/cmd.h"
#include "host/confinement.h"
#include "host/memory/memory_stats.h"
#include "report/query_options.h"
#include "report/report_job.h"
#include "source/snapshot/take.h"

static bool show_progress(double done, void *progress)
{
	progress_show(progress, "scanning", done, "; Ctrl-C gives what the files tell");
	return !signals_end_is_pending();
}

/* A report shows a snapshot's warnings, so they are only said here if it is saved. */
static void say_warnings(struct sink *sink, const struct note *note)
{
	if (note->type == NOTE_SNAPSHOT_WARNING) {
		say_progress(NULL);
		say("warning: %s", note->snapshot_warning.text);
	}
	sink_note(sink->next, note);
}

/* A signal ends the scan and no more, so that even a host in trouble gives something. */
static bool write_snapshot(const char *rootfs, struct scan_request request, int fd,
			   const char *name, bool is_saved, GError **error)
{
	struct progress progress = { 0 };
	g_autoptr(CaptureWriter) writer = NULL;
	struct signalfd_siginfo signal_info;
	int signals = signals_open();
	struct sink warner = { say_warnings };
	bool written;

	signals_block();
	writer = capture_writer_new(fd, name, CAPTURE_TO_KEEP);
	warner.next = capture_writer_sink(writer);
	request.progress = show_progress;
	request.data = &progress;
	written = snapshot_take(rootfs, request, is_saved ? &warner : warner.next, error);
	progress_end(&progress);
	while (read(signals, &signal_info, sizeof(signal_info)) > 0)
		;
	close(signals);
	signals_unblock();
	return written && capture_writer_finish(writer, error);
}

static int save(const char *rootfs, bool details, const char *path, GError **error)
{
	g_autoptr(Outfile) outfile = outfile_open_capture(path, error);
	g_autofree char *quoted = NULL;

	if (!outfile ||
	    !write_snapshot(rootfs, (struct scan_request){ .details = details },
			    fileno(outfile->stream), outfile->name, true, error) ||
	    !outfile_publish(outfile, true, error))
		return EXIT_FAILED;
	quoted = text_quote_for_shell(outfile->name);
	if (outfile->replaces)
		say("saved in %s. Next: kmem report -i %s", outfile->name, quoted);
	return EXIT_DONE;
}

static bool names_cache(const struct filter *filter)
{
	return filter->key == &keys[BY_CACHE] && !filter->negated;
}

/* The scan meets a merged cache under one name, and a filter may give another. */
struct named_caches {
	const Query *query;
	struct row_set host; /* with a catalog of the caches, and no rows */
};

static bool is_named(const char *cache, const void *data)
{
	const struct named_caches *named = data;
	const struct key_formatter formatter = query_formatter(named->query, &named->host);
	const struct attribution holding = { .cache = cache, .part = PART_HOLDINGS };

	for (unsigned int i = 0; i < named->query->filters->len; i++)
		if (names_cache(query_filter(named->query, i)) &&
		    filter_matches(query_filter(named->query, i), &formatter, &holding))
			return true;
	return false;
}

static bool take_for_report(const char *rootfs, bool details, const struct view *view, Query *query,
			    int fd, const char *name, GError **error)
{
	struct catalog *catalog = catalog_new();
	const struct named_caches named = { query, { .catalog = catalog } };
	/* A page is a file that is passed on, as a capture is. */
	struct scan_request request = { .details = details || view != &view_page,
					.is_thorough = view == &view_objects,
					.cache_data = &named };
	bool taken;

	for (unsigned int i = 0; request.is_thorough && i < query->filters->len; i++)
		if (names_cache(query_filter(query, i)))
			request.wants_cache = is_named;
	if (request.wants_cache) {
		memory_stats_note_host(PHASE_END, &catalog->sink);
		query_settle_filters(query, catalog);
	}
	taken = write_snapshot(rootfs, request, fd, name, false, error);
	catalog_free(catalog);
	return taken;
}

/* Through a capture in memory, so that it is the very report that a saved one gives. */
static int print(const char *rootfs, bool details, struct query_options *o, GError **error)
{
	static const char name[] = "the snapshot";
	g_autoptr(Query) bare = query_new();
	g_autoptr(ReportJob) job = NULL;
	Input *input;
	int fd;

	/* Wrong usage is said before the scan, and not after it. */
	if (!query_options_choose(o, false, error) || !query_options_parse(o, bare, error))
		return EXIT_USAGE;
	if (o->view->needs == NEEDS_EVENTS)
		return fail_usage(error,
				  "the view %s is of events, and a snapshot has none\n"
				  "Use kmem record, and then kmem report --view=%s.",
				  o->view->name, o->view->name);
	fd = memfd_create("kmem", MFD_CLOEXEC);
	if (fd < 0)
		return fail_errno(error, NULL, "cannot make room for %s", name);
	if (!take_for_report(rootfs, details, o->view, bare, fd, name, error)) {
		close(fd);
		return EXIT_FAILED;
	}
	input = input_adopt(fd, name, error);
	job = input ? report_job_of(input) : NULL;
	if (!job || !query_options_parse(o, job->query, error) ||
	    !report_job_analyse(job, o->view, error))
		return EXIT_FAILED;
	o->view_options.command = "sudo kmem snapshot";
	return report_job_print(job, o->view_options, o->format, NULL, false, error);
}

static const char *view_choices(void)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct view *const *view = views; *view; view++)
		if ((*view)->needs != NEEDS_EVENTS)
			g_string_append_printf(names, "%s%s", names->len ? "|" : "", (*view)->name);
	return g_intern_string(names->str);
}

int cmd_snapshot(char **argv, GError **error)
{
	static const struct usage usage = {
		"", "Shows who holds the kernel's memory now, however old it is. It only reads."
	};
	struct query_options o = { 0 };
	char *output = NULL, *given_rootfs = NULL;
	gboolean details = FALSE;
	const char *rootfs;
	g_autoptr(Options) options = options_new();

	options_add(options, (struct option_entry[]){
				     OPTION_TEXT("output", 'o', &output, "FILE",
						 "save a capture instead of printing a report"),
				     OPTION_FLAG("details", 0, &details,
						 "also save file names and socket addresses"),
				     OPTION_ROOTFS(&given_rootfs),
				     { NULL },
			     });
	query_options_add(options, &o, view_choices());
	if (!options_parse(options, &usage, argv, error))
		return EXIT_DONE;
	if (output && query_options_are_given(&o))
		return fail_usage(
			error,
			"-o saves the whole snapshot as a capture, and takes no option of a report\n"
			"Give those to kmem report, or leave out -o and redirect the output.");
	rootfs = confinement_leave(given_rootfs, error);
	if (!rootfs)
		return EXIT_FAILED;
	return output ? save(rootfs, details, output, error) : print(rootfs, details, &o, error);
}
