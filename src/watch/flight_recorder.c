/* SPDX-License-Identifier: MIT */
#include "watch/flight_recorder.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/writer.h"
#include "cli/say.h"

/* A capture ends once it has this share of the directory's room, or is this old. */
#define CAPTURES_IN_ROOM 8
#define LONGEST_CAPTURE (3600 * SECOND)
/* Caches whose names come and go must not make the setup grow for ever. */
#define MAX_SETUP_NOTES 16384

struct flight_recorder {
	struct sink sink;
	CaptureDir *dir;
	struct excerpt_source source;
	GPtrArray *setup;
	uint64_t now;
	uint64_t youngest; /* the time of the latest event, snapshot or kill */
	uint64_t failures;
	bool failing;
	bool has_new_snapshot; /* since the last round */

	/* These are of the current capture. Without a writer there is none. */
	CaptureWriter *writer;
	struct sink *excerpt;
	int fd;
	uint64_t start;
	uint64_t written_up_to; /* its last watermark */
	uint64_t largest;
	bool has_kill;
};

static void report_failure(FlightRecorder *recorder, const GError *error)
{
	g_autofree char *cause = error_cause(error);

	if (!recorder->failing)
		say("warning: %s\nkmem goes on, and tries again after each snapshot.", cause);
	recorder->failing = true;
	recorder->failures++;
}

static void end_capture(FlightRecorder *recorder)
{
	g_autoptr(GError) error = NULL;

	if (!recorder->writer)
		return;
	sink_watermark(recorder->excerpt, recorder->now);
	if (!capture_writer_finish(recorder->writer, &error))
		report_failure(recorder, error);
	recorder->excerpt->free(recorder->excerpt);
	g_clear_pointer(&recorder->writer, capture_writer_free);
	close(recorder->fd);
	capture_dir_discard(recorder->dir);
}

static bool write_round(FlightRecorder *recorder)
{
	sink_watermark(recorder->excerpt, recorder->now);
	recorder->written_up_to = recorder->now;
	capture_writer_flush(recorder->writer);
	return !capture_writer_failed(recorder->writer);
}

static void begin_capture(FlightRecorder *recorder, uint64_t start)
{
	g_autoptr(GError) error = NULL;
	uint64_t share = capture_dir_room(recorder->dir) / CAPTURES_IN_ROOM;

	capture_dir_trim(recorder->dir, share);
	recorder->fd = capture_dir_create(recorder->dir, &error);
	if (recorder->fd < 0) {
		report_failure(recorder, error);
		return;
	}
	recorder->writer =
		capture_writer_new(recorder->fd, capture_dir_path(recorder->dir), CAPTURE_TO_KEEP);
	recorder->excerpt =
		excerpt_new(&recorder->source, start, capture_writer_sink(recorder->writer));
	recorder->start = start;
	recorder->has_kill = false;
	if (!write_round(recorder) || !capture_dir_publish(recorder->dir, &error)) {
		if (error)
			report_failure(recorder, error);
		end_capture(recorder);
		return;
	}
	/* Most of a capture should be news, however small the room is. */
	recorder->largest = MAX(share, 2 * capture_writer_bytes(recorder->writer));
	capture_dir_trim(recorder->dir, recorder->largest - capture_writer_bytes(recorder->writer));
	if (recorder->failing)
		say("writing to %s again", capture_dir_path(recorder->dir));
	recorder->failing = false;
}

/* A capture with a kill is kept for long, so it ends with the first snapshot after that. */
static bool is_full(const FlightRecorder *recorder)
{
	return capture_writer_bytes(recorder->writer) >= recorder->largest ||
	       (recorder->has_new_snapshot &&
		(recorder->has_kill || recorder->now - recorder->start >= LONGEST_CAPTURE));
}

static void take_note(struct sink *sink, const struct note *note)
{
	FlightRecorder *recorder = (FlightRecorder *)sink;

	sink_note(sink->next, note);
	if (excerpt_is_setup(note) && recorder->setup->len < MAX_SETUP_NOTES)
		g_ptr_array_add(recorder->setup, note_copy(note));
	recorder->has_new_snapshot |= note->type == NOTE_SNAPSHOT;
	if (note->type == NOTE_SNAPSHOT || note->type == NOTE_OOM_KILL)
		recorder->youngest =
			MAX(recorder->youngest, note->type == NOTE_SNAPSHOT ? note->snapshot.time :
									      note->oom_kill.time);
	if (recorder->writer) {
		sink_note(recorder->excerpt, note);
	} else if (note->type == NOTE_RECORDING) {
		recorder->now = note->recording.start;
		begin_capture(recorder, recorder->now);
	}
	if (recorder->writer && note->type == NOTE_OOM_KILL && !recorder->has_kill) {
		recorder->has_kill = true;
		capture_dir_mark_kill(recorder->dir);
	}
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	FlightRecorder *recorder = (FlightRecorder *)sink;

	recorder->youngest = MAX(recorder->youngest, batch->events[batch->n_events - 1].time);
	if (recorder->writer)
		sink_batch(recorder->excerpt, batch_copy(batch));
	sink_batch(sink->next, batch);
}

static bool was_removed(const FlightRecorder *recorder)
{
	struct stat status;

	return fstat(recorder->fd, &status) == 0 && !status.st_nlink;
}

/* A round is written only if something has happened, or idle hours would fill the disk. */
static void take_watermark(struct sink *sink, uint64_t time)
{
	FlightRecorder *recorder = (FlightRecorder *)sink;
	bool is_due = !recorder->writer && recorder->has_new_snapshot;

	recorder->now = MAX(recorder->now, time);
	if (recorder->writer &&
	    (recorder->has_new_snapshot || recorder->youngest > recorder->written_up_to)) {
		bool written = write_round(recorder);

		is_due = written && (is_full(recorder) || was_removed(recorder));
		if (!written || is_due)
			end_capture(recorder);
	}
	if (is_due)
		begin_capture(recorder, recorder->now);
	recorder->has_new_snapshot = false;
	sink_watermark(sink->next, time);
}

FlightRecorder *flight_recorder_new(CaptureDir *dir, struct excerpt_source source,
				    struct sink *next)
{
	FlightRecorder *recorder = g_new0(FlightRecorder, 1);
	g_autofree char *run = g_uuid_string_random();

	recorder->sink = (struct sink){ take_note, take_batch, take_watermark, next };
	recorder->dir = dir;
	recorder->source = source;
	recorder->source.setup = recorder->setup = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(recorder->setup, note_copy(NOTE(NOTE_FACT, fact, FACT_RUN, run)));
	return recorder;
}

void flight_recorder_free(FlightRecorder *recorder)
{
	if (!recorder)
		return;
	end_capture(recorder);
	capture_dir_trim(recorder->dir, 0);
	capture_dir_free(recorder->dir);
	g_ptr_array_unref(recorder->setup);
	g_free(recorder);
}

struct sink *flight_recorder_sink(FlightRecorder *recorder)
{
	return &recorder->sink;
}

uint64_t flight_recorder_failures(const FlightRecorder *recorder)
{
	return recorder->failures;
}
