/* SPDX-License-Identifier: MIT */
#include "report/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/old_figures.h"
#include "capture/writer.h"
#include "cli/filelock.h"
#include "cli/say.h"
#include "source/perfdata/file.h"
#include "source/perfdata/import.h"

#define MAGIC_SIZE 8
#define SCRATCH_REMEDY "Set TMPDIR to a directory with more room."

void import_options_add(Options *options, struct import_options *import)
{
	options_add(options,
		    (struct option_entry[]){
			    OPTION_TEXT("kallsyms", 0, &import->kallsyms, "FILE",
					"perf.data: names from this kallsyms or System.map"),
			    OPTION_LIST("event", 'e', &import->decoders.names, "DECODER",
					"perf.data: also use this decoder, or count SYS:EVENT"),
			    OPTION_LIST("plugin", 0, &import->decoders.files, "FILE",
					"perf.data: also use this plugin"),
			    { NULL },
		    });
}

static const char *name_of(const char *path)
{
	return g_str_equal(path, "-") ? "standard input" : path;
}

static int open_scratch(void)
{
	int fd = open(g_get_tmp_dir(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	return fd >= 0 ? fd : memfd_create("kmem", MFD_CLOEXEC);
}

static bool is_known_kind(int fd)
{
	char head[MAGIC_SIZE];

	return pread(fd, head, sizeof(head), 0) < MAGIC_SIZE ||
	       capture_recognize(head, sizeof(head)) || perf_file_recognize(head, sizeof(head));
}

/*
 * Reading takes two passes, so a pipe is copied first. The copy stops early if its first bytes are
 * of no known format.
 */
static bool spool(int from, int to, const char *name, GError **error)
{
	char buffer[65536];
	ssize_t size = 0;

	while (is_known_kind(to) && (size = read(from, buffer, sizeof(buffer))) > 0) {
		errno = ENOSPC;
		if (to < 0 || write(to, buffer, size) != size)
			return fail_errno(error, SCRATCH_REMEDY,
					  "cannot keep a copy of %s in TMPDIR (%s)", name,
					  g_get_tmp_dir());
	}
	return size >= 0 || fail_errno(error, NULL, "cannot read %s", name);
}

static int open_seekable(const char *path, GError **error)
{
	int fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	int copy = -1;

	if (fd < 0 || fstat(fd, &status) < 0) {
		fail_errno(error,
			   errno == ENOENT ?
				   "Make a capture with `kmem record`, or name one with -i." :
				   "A capture is readable by the user who recorded it only.",
			   "cannot open %s", path);
		return -1;
	}
	if (S_ISREG(status.st_mode))
		return fd;
	if (S_ISDIR(status.st_mode))
		fail(error,
		     "%s is a directory\nName one capture in it, or use kmem report, which reads them all. "
		     "If `perf record --threads` made it, make one file of it: "
		     "perf inject -i DIRECTORY -o perf.data",
		     path);
	else if (isatty(fd))
		fail_usage(error, "%s is a terminal\nPipe a capture in, or name a file.",
			   name_of(path));
	else if (!spool(fd, copy = open_scratch(), name_of(path), error) && close(copy) <= 0)
		copy = -1;
	close(fd);
	return copy;
}

/* @remedy is for a write that fails. The writer's own is meant for a live recording. */
static bool convert(int from, const char *path, const struct import_options *import,
		    CaptureWriter *writer, const char *remedy, GError **error)
{
	g_autoptr(Decoders) decoders = decoders_load(&import->decoders, false, error);
	g_autoptr(GError) failure = NULL;
	g_autofree char *cause = NULL;

	if (!decoders)
		return false;
	if (!perf_import(from, decoders, import->kallsyms, capture_writer_sink(writer), error)) {
		g_prefix_error(error, "cannot use %s: ", name_of(path));
		return false;
	}
	if (capture_writer_finish(writer, &failure))
		return true;
	cause = error_cause(failure);
	return fail(error, "%s\n%s", cause, remedy);
}

static int convert_to_scratch(int from, const char *path, const struct import_options *import,
			      GError **error)
{
	int copy = open_scratch();
	g_autofree char *name = g_strdup_printf("a converted copy of %s in TMPDIR (%s)",
						name_of(path), g_get_tmp_dir());
	g_autoptr(CaptureWriter) writer = capture_writer_new(copy, name, CAPTURE_TEMPORARY);

	if (convert(from, path, import, writer, SCRATCH_REMEDY, error))
		return copy;
	g_clear_pointer(&writer, capture_writer_free);
	close(copy);
	return -1;
}

/* Returns a seekable descriptor of a capture or of a perf.data, or -1. */
static int open_known(const char *path, bool *is_capture, GError **error)
{
	int fd = open_seekable(path, error);
	char head[MAGIC_SIZE];
	ssize_t size;

	if (fd < 0)
		return -1;
	size = pread(fd, head, sizeof(head), 0);
	*is_capture = size > 0 && capture_recognize(head, size);
	if (*is_capture || (size > 0 && perf_file_recognize(head, size)))
		return fd;
	fail(error, "%s is %s\nGive a file that `kmem record` or `perf record` wrote, unpacked.",
	     name_of(path),
	     size ? "not a kmem capture or a perf.data" : "empty, and so not a kmem capture");
	close(fd);
	return -1;
}

bool input_convert(const char *path, const struct import_options *import, int fd, const char *name,
		   uint64_t *events, GError **error)
{
	bool is_capture, converted = false;
	int from = open_known(path, &is_capture, error);

	if (from < 0)
		return false;
	if (is_capture) {
		fail(error, "%s is a kmem capture already\nRead it with: kmem report -i %s",
		     name_of(path), path);
	} else {
		g_autoptr(CaptureWriter) writer = capture_writer_new(fd, name, CAPTURE_TO_KEEP);

		converted = convert(from, path, import, writer,
				    "Make room, or choose another place with -o.", error);
		*events = capture_writer_events(writer);
	}
	close(from);
	return converted;
}

static int open_capture(const char *path, const struct import_options *import, GError **error)
{
	bool is_capture;
	int fd = open_known(path, &is_capture, error);
	int copy;

	if (fd < 0 || is_capture)
		return fd;
	copy = convert_to_scratch(fd, path, import, error);
	close(fd);
	return copy;
}

struct dated_snapshot {
	uint64_t number, time;
};

struct definitions {
	struct sink sink;
	Input *input;
	uint64_t end;
	struct dated_snapshot first, last; /* of those that are wanted, in a later pass */
	GPtrArray *old_figures;
};

static void take_definition(struct sink *sink, const struct note *note)
{
	const struct definitions *definitions = (struct definitions *)sink;
	const Input *input = definitions->input;

	catalog_apply(input->catalog, note);
	if (note->type == NOTE_MEMORY)
		g_ptr_array_add(definitions->old_figures, note_copy(note));
	if (note->type == NOTE_SNAPSHOT)
		g_array_append_vals(
			input->snapshots,
			&(struct dated_snapshot){ note->snapshot.number, note->snapshot.time }, 1);
}

static void take_chosen_snapshot(struct sink *sink, const struct note *note)
{
	const struct definitions *definitions = (struct definitions *)sink;

	if (note_is_of_snapshot(note) && note->snapshot.number >= definitions->first.number &&
	    note->snapshot.number <= definitions->last.number)
		catalog_apply(definitions->input->catalog, note);
}

static void take_end(struct sink *sink, uint64_t time)
{
	struct definitions *definitions = (struct definitions *)sink;

	definitions->end = MAX(definitions->end, time);
}

Input *input_open(const char *path, const struct import_options *import, GError **error)
{
	int fd = open_capture(path, import, error);

	return fd < 0 ? NULL : input_adopt(fd, name_of(path), error);
}

Input *input_adopt(int fd, const char *name, GError **error)
{
	bool is_being_written = !filelock_check(fd, name, NULL);
	CaptureReader *reader = capture_reader_open(fd, name, error);

	if (!reader)
		return NULL;
	if (is_being_written)
		capture_reader_expect_no_end(reader);
	return input_of_series(capture_series_new(reader), name, error);
}

Input *input_of_series(CaptureSeries *series, const char *name, GError **error)
{
	g_autoptr(Input) input = g_new0(Input, 1);
	g_autoptr(GPtrArray) old_figures = g_ptr_array_new_with_free_func(g_free);
	struct definitions definitions = { { take_definition, NULL, take_end },
					   input,
					   .old_figures = old_figures };

	input->name = g_strdup(name);
	input->series = series;
	input->catalog = catalog_new();
	input->snapshots = g_array_new(FALSE, FALSE, sizeof(struct dated_snapshot));
	if (!capture_series_definitions(series, &definitions.sink, error))
		return NULL;
	old_figures_convert(old_figures, input->catalog);
	input->start = input->catalog->recording->recording.start;
	input->duration = input_offset(input, definitions.end);
	return g_steal_pointer(&input);
}

void input_free(Input *input)
{
	if (!input)
		return;
	capture_series_free(input->series);
	catalog_free(input->catalog);
	g_array_unref(input->snapshots);
	g_free(input->name);
	g_free(input);
}

bool input_has_many_snapshots(const Input *input)
{
	return input->snapshots->len > 2;
}

static struct dated_snapshot snapshot_up_to(const Input *input, uint64_t offset)
{
	uint64_t time = input_time(input, offset);
	unsigned int index = input->snapshots->len - 1;

	while (index && g_array_index(input->snapshots, struct dated_snapshot, index).time > time)
		index--;
	return g_array_index(input->snapshots, struct dated_snapshot, index);
}

bool input_choose_snapshots(Input *input, GError **error)
{
	struct definitions definitions = { { take_chosen_snapshot, NULL, take_end },
					   input,
					   .first = snapshot_up_to(input, input->span.from),
					   .last = snapshot_up_to(input, input->span.to) };

	g_clear_pointer(&input->catalog->snapshot, snapshot_free);
	g_clear_pointer(&input->catalog->first_snapshot, snapshot_free);
	history_free(input->catalog->history);
	input->catalog->history = history_new();
	sink_warn(&input->catalog->sink, false,
		  "what is held, and its change, are of the snapshots at %.1f s and %.1f s",
		  (double)input_offset(input, definitions.first.time) / SECOND,
		  (double)input_offset(input, definitions.last.time) / SECOND);
	return capture_series_definitions(input->series, &definitions.sink, error);
}

struct reading {
	struct sink sink;
	const CaptureSeries *series;
	struct progress progress;
};

static void pass_watermark(struct sink *sink, uint64_t time)
{
	struct reading *reading = (struct reading *)sink;

	sink_watermark(sink->next, time);
	progress_show(&reading->progress, "reading", capture_series_progress(reading->series), "");
}

bool input_read(Input *input, struct sink *sink, GError **error)
{
	struct reading reading = { { .watermark = pass_watermark, .next = sink }, input->series };
	bool read = capture_series_events(input->series, &reading.sink, error);

	progress_end(&reading.progress);
	return read;
}
