/* SPDX-License-Identifier: MIT */
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/writer.h"
#include "cmd/cmd.h"
#include "document/human.h"
#include "host/confinement.h"
#include "host/files.h"
#include "model/catalog.h"
#include "session/session.h"

#define PROGRESS_STEP (250 * MILLISECOND)

/* Passes the recording to the writer, and notes the losses, gaps and kills to tell at the end. */
struct recorder {
	struct sink sink;
	CaptureWriter *writer;
	struct catalog *faults;
	uint64_t last_progress;
	uint64_t last_events;
};

static void take_note(struct sink *sink, const struct note *note)
{
	struct recorder *recorder = (struct recorder *)sink;

	if (note->type == NOTE_LOSS || note->type == NOTE_GAP || note->type == NOTE_OOM_KILL)
		catalog_apply(recorder->faults, note);
	if (note->type == NOTE_WARNING) {
		say_progress(NULL);
		say("warning: %s", note->warning.text);
	}
	sink_note(sink->next, note);
}

static void append_totals(GString *line, const struct recorder *recorder)
{
	human_count(line, (double)capture_writer_events(recorder->writer));
	human_bytes(g_string_append(line, " events, "),
		    (double)capture_writer_bytes(recorder->writer));
	g_string_append_printf(line, ", %" G_GUINT64_FORMAT " lost",
			       recorder->faults->loss[LOSS_RING_FULL]);
	if (recorder->faults->loss[LOSS_RECURSION])
		g_string_append_printf(line, ", %" G_GUINT64_FORMAT " missed",
				       recorder->faults->loss[LOSS_RECURSION]);
}

static void show_progress(struct recorder *recorder)
{
	uint64_t events = capture_writer_events(recorder->writer);
	uint64_t now = host_now();
	g_autoptr(GString) line = NULL;

	if (now - recorder->last_progress < PROGRESS_STEP)
		return;
	line = g_string_new("kmem: ");
	append_totals(line, recorder);
	human_count(g_string_append(line, ", "), (double)(events - recorder->last_events) * SECOND /
							 (double)(now - recorder->last_progress));
	say_progress(g_string_append(line, " events/s")->str);
	recorder->last_progress = now;
	recorder->last_events = events;
}

static void say_faults(const struct catalog *faults)
{
	g_autofree char *where = catalog_lossy_cpus(faults);

	if (faults->loss[LOSS_RING_FULL])
		say("warning: %" G_GUINT64_FORMAT
		    " events were lost to full rings%s\nGive a larger -m, or select with -G.",
		    faults->loss[LOSS_RING_FULL], where);
	if (faults->loss[LOSS_SIDE_BAND])
		say("warning: %" G_GUINT64_FORMAT " records about tasks and cgroups were lost",
		    faults->loss[LOSS_SIDE_BAND]);
	if (faults->gaps->len)
		say("warning: a CPU came online, and has a short gap");
	if (faults->oom_kills->len)
		say("OOM kills meanwhile: %u", faults->oom_kills->len);
}

static void say_farewell(const struct recorder *recorder, const Session *session,
			 const Outfile *outfile)
{
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree char *quoted = text_quote_for_shell(outfile->name);

	append_totals(line, recorder);
	g_string_append_printf(line, ", source %s, in %s", tracer_source(session->tracer),
			       outfile->name);
	if (g_str_equal(outfile->name, DEFAULT_CAPTURE))
		g_string_append(line, ". Next: kmem report");
	else if (g_file_test(outfile->name, G_FILE_TEST_IS_REGULAR))
		g_string_append_printf(line, ". Next: kmem report -i %s", quoted);
	say("%s", line->str);
}

static bool run(struct recorder *recorder, Session *session, Outfile *outfile, char **command,
		uint64_t max_size, GError **error)
{
	bool published;

	if (!session_start(session, &recorder->sink, command, outfile->stream == stdout, error))
		return false;
	/* If not even the header could be written, the previous capture stays where it is. */
	published =
		!capture_writer_failed(recorder->writer) && outfile_publish(outfile, true, error);
	recorder->last_progress = host_now();
	if (published && !*command && !session->duration)
		say("recording with %s; press Ctrl-C to end", tracer_source(session->tracer));
	while (published && !capture_writer_failed(recorder->writer) && session_step(session, -1)) {
		show_progress(recorder);
		if (capture_writer_bytes(recorder->writer) >= max_size)
			session_end(session, "--max-size");
	}
	if (!session->ended_by)
		session_end(session, "an error");
	tracer_stop(session->tracer);
	say_progress(NULL);
	sink_fact(&recorder->sink, "ended by", "%s", session->ended_by);
	if (*error || !capture_writer_finish(recorder->writer, error))
		return false;
	say_faults(recorder->faults);
	say_farewell(recorder, session, outfile);
	return true;
}

static bool check_default_output(GError **error)
{
	return !confinement_discards_files() ||
	       fail(error,
		    "the capture would be lost with this container\n"
		    "Give -o a file in a mounted directory, or use -o - and redirect the output.");
}

int cmd_record(char **argv, GError **error)
{
	static const struct usage usage = {
		"[-- COMMAND...]",
		"Records the whole host's kernel allocations, until COMMAND, -d or a signal ends it.",
		0, G_MAXUINT
	};
	struct tracing_options tracing = { 0 };
	char *output = NULL, *max_size_text = NULL;
	g_autoptr(Options) options = options_new();
	g_autoptr(Session) session = NULL;
	g_autoptr(Outfile) outfile = NULL;
	struct recorder recorder = { { take_note } };
	uint64_t max_size = UINT64_MAX;
	gboolean details = FALSE;

	options_add(options, (struct option_entry[]){
				     OPTION_TEXT("output", 'o', &output, "FILE",
						 "the capture to write (" DEFAULT_CAPTURE ")"),
				     OPTION_TEXT("max-size", 0, &max_size_text, "SIZE",
						 "end once the capture is this large"),
				     OPTION_FLAG("details", 0, &details,
						 "also save file names and socket addresses"),
				     { NULL },
			     });
	tracing_options_add(options, &tracing, true);
	if (!options_parse(options, &usage, argv, error) ||
	    !parse_size("--max-size", max_size_text, &max_size, error))
		return EXIT_DONE;
	session = session_new(&tracing,
			      (struct tracer_options){ .bpf = &bpf_events,
						       .memory_stats = true,
						       .only_stores = true,
						       .details = details,
						       .snapshots = SNAPSHOTS_AT_ENDS },
			      options->operands, error);
	if (session && session_attach(session, error) && (output || check_default_output(error)))
		outfile = session_open_output(output ? output : DEFAULT_CAPTURE, true, error);
	if (!outfile)
		return EXIT_FAILED;
	recorder.writer =
		capture_writer_new(fileno(outfile->stream), outfile->name, CAPTURE_TO_KEEP);
	recorder.sink.next = capture_writer_sink(recorder.writer);
	recorder.faults = catalog_new();
	run(&recorder, session, outfile, options->operands, max_size, error);
	capture_writer_free(recorder.writer);
	catalog_free(recorder.faults);
	return session->status;
}
