/* SPDX-License-Identifier: MIT */
#include "capture/writer.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/thread_pool.h"
#include "capture/codec.h"
#include "capture/format.h"

/* Short or distant matches are rare in a batch. Not looking for them saves a third of the time. */
#define BATCH_SHORTEST_MATCH 7
#define BATCH_HASH_BITS 10
#define NOTES_PER_CHUNK_BYTES (256U << 10)
#define CHUNKS_IN_FLIGHT_PER_THREAD 16
#define CPUS_PER_THREAD 8

struct chunk {
	struct chunk_header header;
	struct batch *batch;
	GByteArray *bytes;
};

struct capture_writer {
	struct sink sink;
	int fd;
	char *name;
	enum capture_packing packing;
	GError *error;
	uint64_t bytes;
	uint64_t events;
	uint32_t serial;
	uint16_t flags; /* of every chunk from now on */
	GByteArray *definitions;
	GByteArray *tasks;

	GQueue copies; /* chunks to write a second time, before the next watermark */
	struct thread_pool *thread_pool;
};

/* What a compressing thread reuses from chunk to chunk. */
struct workspace {
	ZSTD_CCtx *zstd;
	GByteArray *plain;
};

static void workspace_free(void *data)
{
	struct workspace *workspace = data;

	ZSTD_freeCCtx(workspace->zstd);
	g_byte_array_unref(workspace->plain);
	g_free(workspace);
}

static void chunk_free(void *data)
{
	struct chunk *chunk = data;

	batch_free(chunk->batch);
	if (chunk->bytes)
		g_byte_array_unref(chunk->bytes);
	g_free(chunk);
}

static void compress_chunk(struct chunk *chunk, const GByteArray *plain, ZSTD_CCtx *zstd, int level)
{
	GByteArray *stored = g_byte_array_sized_new(plain->len);
	bool batch = chunk->header.type == CHUNK_EVENTS;
	size_t size;

	ZSTD_CCtx_reset(zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, batch ? BATCH_SHORTEST_MATCH : 0);
	ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, batch ? BATCH_HASH_BITS : 0);
	size = ZSTD_compress2(zstd, stored->data, plain->len, plain->data, plain->len);
	/* zstd fails if the result would be larger, and the chunk is then stored as it is. */
	if (ZSTD_isError(size)) {
		g_byte_array_append(stored, plain->data, plain->len);
	} else {
		stored->len = size;
		chunk->header.flags |= CHUNK_COMPRESSED;
	}
	chunk->header.size = plain->len;
	chunk->header.stored_size = stored->len;
	chunk->header.checksum = format_checksum(stored->data, stored->len);
	if (chunk->bytes)
		g_byte_array_unref(chunk->bytes);
	chunk->bytes = stored;
}

static void prepare_chunk(void *job, void **kept, void *data)
{
	const CaptureWriter *writer = data;
	struct chunk *chunk = job;
	struct workspace *workspace = *kept;

	if (!workspace) {
		*kept = workspace = g_new(struct workspace, 1);
		*workspace = (struct workspace){ ZSTD_createCCtx(), g_byte_array_new() };
		if (!workspace->zstd)
			g_error("failed to allocate a compressor");
	}
	if (chunk->batch) {
		codec_put_batch(g_byte_array_set_size(workspace->plain, 0), chunk->batch);
		g_clear_pointer(&chunk->batch, batch_free);
	}
	compress_chunk(chunk, chunk->bytes ? chunk->bytes : workspace->plain, workspace->zstd,
		       writer->packing);
}

static void write_bytes(CaptureWriter *writer, const uint8_t *data, size_t size)
{
	while (size && !writer->error) {
		ssize_t written = write(writer->fd, data, size);

		if (written >= 0) {
			data += written;
			size -= written;
			writer->bytes += written;
		} else if (errno != EINTR) {
			fail_errno(
				&writer->error,
				errno == EPIPE ?
					"The reader of the pipe has gone. What it got is readable." :
					"What was written is readable. Make room, or record elsewhere with -o.",
				"cannot write %s", writer->name);
		}
	}
}

static void write_chunk(CaptureWriter *writer, struct chunk *chunk)
{
	uint8_t header[CHUNK_HEADER_SIZE];

	chunk->header.serial = writer->serial++;
	if (!(chunk->header.flags & CHUNK_COPY))
		chunk->header.original = chunk->header.serial;
	format_put_chunk_header(header, &chunk->header);
	write_bytes(writer, header, sizeof(header));
	write_bytes(writer, chunk->bytes->data, chunk->bytes->len);
}

static void write_copies(CaptureWriter *writer)
{
	for (struct chunk *copy; (copy = g_queue_pop_head(&writer->copies)); chunk_free(copy)) {
		copy->header.flags |= CHUNK_COPY;
		write_chunk(writer, copy);
	}
}

static void write_prepared(void *job, void *data)
{
	struct chunk *chunk = job;
	CaptureWriter *writer = data;

	if (chunk->header.type == CHUNK_WATERMARK || chunk->header.type == CHUNK_END)
		write_copies(writer);
	write_chunk(writer, chunk);
	if (chunk->header.type == CHUNK_DEFINITIONS || chunk->header.type == CHUNK_TASKS)
		g_queue_push_tail(&writer->copies, chunk);
	else
		chunk_free(chunk);
}

/* Takes @batch or @bytes. */
static void submit(CaptureWriter *writer, enum chunk_type type, struct batch *batch,
		   GByteArray *bytes)
{
	struct chunk *chunk = g_new(struct chunk, 1);

	*chunk =
		(struct chunk){ .header = { type, writer->flags }, .batch = batch, .bytes = bytes };
	thread_pool_submit(writer->thread_pool, chunk);
}

static void submit_notes(CaptureWriter *writer, enum chunk_type type, GByteArray **notes)
{
	if (!(*notes)->len)
		return;
	submit(writer, type, NULL, *notes);
	*notes = g_byte_array_new();
}

static void take_note(struct sink *sink, const struct note *note)
{
	CaptureWriter *writer = (CaptureWriter *)sink;
	bool timed = note_is_timed(note);
	GByteArray **notes = timed ? &writer->tasks : &writer->definitions;

	if (note->type == NOTE_RECORDING && (note->recording.flags & RECORDING_SAMPLED))
		writer->flags = CHUNK_SAMPLED;
	codec_put_note(*notes, note);
	if ((*notes)->len >= NOTES_PER_CHUNK_BYTES)
		submit_notes(writer, timed ? CHUNK_TASKS : CHUNK_DEFINITIONS, notes);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	CaptureWriter *writer = (CaptureWriter *)sink;

	writer->events += batch->n_events;
	submit_notes(writer, CHUNK_DEFINITIONS, &writer->definitions);
	submit_notes(writer, CHUNK_TASKS, &writer->tasks);
	submit(writer, CHUNK_EVENTS, batch, NULL);
}

static void end_round(CaptureWriter *writer, enum chunk_type type, uint64_t value)
{
	uint64_t stored = htole64(value);

	submit_notes(writer, CHUNK_DEFINITIONS, &writer->definitions);
	submit_notes(writer, CHUNK_TASKS, &writer->tasks);
	submit(writer, type, NULL,
	       g_byte_array_append(g_byte_array_new(), (uint8_t *)&stored, sizeof(stored)));
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	end_round((CaptureWriter *)sink, CHUNK_WATERMARK, time);
}

CaptureWriter *capture_writer_new(int fd, const char *name, enum capture_packing packing)
{
	CaptureWriter *writer = g_new0(CaptureWriter, 1);
	unsigned int threads = 1 + g_get_num_processors() / CPUS_PER_THREAD;
	uint8_t header[CAPTURE_HEADER_SIZE];

	writer->sink = (struct sink){ take_note, take_batch, take_watermark };
	writer->fd = fd;
	writer->packing = packing;
	writer->name = g_strdup(name);
	writer->definitions = g_byte_array_new();
	writer->tasks = g_byte_array_new();
	writer->thread_pool = thread_pool_new(
		&(struct thread_pool_client){ prepare_chunk, write_prepared, workspace_free, writer,
					      threads, CHUNKS_IN_FLIGHT_PER_THREAD * threads });
	format_put_file_header(header, CAPTURE_VERSION);
	write_bytes(writer, header, sizeof(header));
	return writer;
}

void capture_writer_free(CaptureWriter *writer)
{
	if (!writer)
		return;
	thread_pool_free(writer->thread_pool);
	g_queue_clear_full(&writer->copies, chunk_free);
	g_byte_array_unref(writer->definitions);
	g_byte_array_unref(writer->tasks);

	g_clear_error(&writer->error);
	g_free(writer->name);
	g_free(writer);
}

struct sink *capture_writer_sink(CaptureWriter *writer)
{
	return &writer->sink;
}

void capture_writer_flush(CaptureWriter *writer)
{
	thread_pool_finish(writer->thread_pool);
}

bool capture_writer_finish(CaptureWriter *writer, GError **error)
{
	end_round(writer, CHUNK_END, writer->events);
	thread_pool_finish(writer->thread_pool);
	if (!writer->error)
		return true;
	g_propagate_error(error, g_error_copy(writer->error));
	return false;
}

bool capture_writer_failed(const CaptureWriter *writer)
{
	return writer->error;
}

uint64_t capture_writer_bytes(const CaptureWriter *writer)
{
	return writer->bytes;
}

uint64_t capture_writer_events(const CaptureWriter *writer)
{
	return writer->events;
}
