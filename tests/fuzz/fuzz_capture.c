/* SPDX-License-Identifier: MIT */
/* Takes each input as a capture file, checksums and all. */
#include "capture/reader.h"
#include "files.h"
#include "fuzz.h"
#include "model/limits.h"

static void check_note(struct sink *sink, const struct note *note)
{
	g_free(note_copy(note));
}

/* What later stages take on trust. */
static void check_batch(struct sink *sink, struct batch *batch)
{
	g_assert(batch->cpu < LIMIT_CPUS && batch->n_events);
	for (uint32_t i = 0; i < batch->n_events; i++) {
		g_assert(batch->events[i].shape < batch->n_shapes);
		g_assert(batch->shapes[batch->events[i].shape].type < LIMIT_TYPES);
		g_assert(!i || batch->events[i - 1].time <= batch->events[i].time);
	}
	batch_free(batch);
}

static void ignore_watermark(struct sink *sink, uint64_t time)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sink sink = { check_note, check_batch, ignore_watermark };
	g_autoptr(GError) error = NULL;
	g_autoptr(CaptureReader) reader =
		capture_reader_open(memory_file(data, size), "input", &error);
	bool read;

	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	read = reader && capture_reader_definitions(reader, &sink, &error) &&
	       capture_reader_events(reader, &sink, &error);
	g_assert(read == !error);
	return 0;
}
