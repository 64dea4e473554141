/* SPDX-License-Identifier: MIT */
/* Writes the binary seeds of the corpus again: kmem-fuzz-seeds tests/fuzz/corpus */
#include <stdlib.h>

#include "capture/codec.h"
#include "chunks.h"
#include "files.h"
#include "go_program.h"
#include "perf_data.h"
#include "recording.h"

struct seed {
	struct sink sink;
	GByteArray *bytes;
	uint8_t open; /* the type of the last chunk */
	bool sampled;
	uint64_t delay; /* of all its times */
};

static GByteArray *begin_chunk(struct seed *seed, uint8_t type)
{
	g_byte_array_append(seed->bytes, (const uint8_t *)CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
	seed->open = type;
	return g_byte_array_append(seed->bytes, &type, 1);
}

static void take_note(struct sink *sink, const struct note *note)
{
	struct seed *seed = (struct seed *)sink;
	uint8_t type = note_is_timed(note) ? CHUNK_TASKS : CHUNK_DEFINITIONS;
	struct note changed = *note;

	if (note->type == NOTE_RECORDING) {
		changed.recording.start += seed->delay;
		changed.recording.flags |=
			RECORDING_OOM_KILLS | (seed->sampled ? RECORDING_SAMPLED : 0);
	} else if (note->type == NOTE_SNAPSHOT) {
		changed.snapshot.time += seed->delay;
	}
	codec_put_note(seed->open == type ? seed->bytes : begin_chunk(seed, type), &changed);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct seed *seed = (struct seed *)sink;

	for (uint32_t i = 0; i < batch->n_events; i++)
		batch->events[i].time += seed->delay;
	for (uint32_t i = 0; i < batch->n_shapes; i++)
		batch->shapes[i].thinning = seed->sampled ? 3 : 0;
	codec_put_batch(begin_chunk(seed, CHUNK_EVENTS), batch);
	batch_free(batch);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	struct seed *seed = (struct seed *)sink;

	put_integer(begin_chunk(seed, CHUNK_WATERMARK), time + seed->delay, sizeof(time));
}

#define NAME "caf\xc3\xa9\033;\"<\xff"

static GByteArray *chunks_seed(uint8_t view, bool with_events, bool with_snapshot)
{
	const struct choices choices = {
		view, { 3, 17 }, 10, 100, view ? 0 : QUERY_SORT, STYLE_UTF8
	};
	struct seed seed = { { take_note, take_batch, take_watermark }, g_byte_array_new() };

	g_byte_array_append(seed.bytes, (const uint8_t *)&choices, sizeof(choices));
	if (with_events)
		recording_sample(&seed.sink, view % 2 ? "6.12.0" : "5.10.0", NAME);
	if (with_snapshot)
		recording_snapshot(&seed.sink, NAME);
	if (view == 1 || view == 5)
		recording_faults(&seed.sink);
	return begin_chunk(&seed, CHUNK_END);
}

/* Two successive captures of kmem watch. */
static GByteArray *stretch_seed(uint8_t view)
{
	const struct choices choices = { view, { 3, 17 }, 10, 100, 0, STYLE_UTF8 };
	struct seed seed = { { take_note, take_batch, take_watermark },
			     g_byte_array_new(),
			     .sampled = true };

	g_byte_array_append(seed.bytes, (const uint8_t *)&choices, sizeof(choices));
	for (; seed.delay <= 60 * SECOND; seed.delay += 60 * SECOND) {
		recording_sample(&seed.sink, "6.12.0", NAME);
		sink_fact(&seed.sink, FACT_BOOT, "boot");
		sink_fact(&seed.sink, FACT_RUN, "run");
		sink_fact(&seed.sink, FACT_FILTER, "cache!=none");
		sink_note(&seed.sink, NOTE(NOTE_BINARY, binary, TEXT, "", "0123abcd"));
		sink_note(&seed.sink, NOTE(NOTE_CLOCK, clock, START + SECOND, 1800000000 * SECOND,
					   START, 3600, "CET"));
		recording_snapshot(&seed.sink, NAME);
		recording_faults(&seed.sink);
		put_integer(begin_chunk(&seed, CHUNK_END), 0, sizeof(uint64_t));
	}
	return seed.bytes;
}

/* Takes @bytes. */
static void save(const char *corpus, const char *target, int number, GByteArray *bytes)
{
	g_autofree char *path = g_strdup_printf("%s/%s/seed-%d", corpus, target, number);
	g_autoptr(GError) error = NULL;

	if (!g_file_set_contents(path, (const char *)bytes->data, bytes->len, &error))
		g_error("%s", error->message);
	g_byte_array_unref(bytes);
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		g_printerr("Usage: %s CORPUS\n", argv[0]);
		return EXIT_FAILURE;
	}
	save(argv[1], "binary", 0, go_program_new());
	save(argv[1], "capture", 0, recording_sample_capture("web"));
	for (int view = 0; view < N_VIEWS; view++) {
		save(argv[1], "chunks", view, chunks_seed(view, true, view % 2 == 0));
		save(argv[1], "chunks", N_VIEWS + view, chunks_seed(view, false, true));
		save(argv[1], "chunks", 2 * N_VIEWS + view, stretch_seed(view));
	}
	for (int mode = 0; mode < N_PERF_MODES; mode++)
		save(argv[1], "perf", mode, perf_data_sample(mode));
	return EXIT_SUCCESS;
}
