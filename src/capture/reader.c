/* SPDX-License-Identifier: MIT */
#include "capture/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/thread_pool.h"
#include "capture/codec.h"
#include "capture/unpacker.h"
#include "model/limits.h"

#define SEARCH_STEP 65536
#define FOREIGN "\nkmem did not write this file: get it again from its source."
/* What the catalog or the task table spends on a note, beyond the note itself. */
#define NOTE_OVERHEAD 128
/* Batches are decoded ahead on one more thread, which is faster than any sink that takes them. */
#define CHUNKS_AHEAD 8
/* A smaller batch is decoded in less time than it takes to wake that thread. */
#define SMALLEST_AHEAD 4096

enum pass {
	PASS_DEFINITIONS,
	PASS_EVENTS,
	N_PASSES,
};

struct faults {
	uint64_t stray_bytes; /* outside any chunk */
	uint64_t damaged_bytes;
	uint64_t chunks_read; /* by their headers */
	uint64_t chunks_expected;
	uint64_t damaged_chunks;
	uint64_t events_read;
	uint64_t events_written; /* as the end chunk has it */
	bool ended;
};

/* A chunk that waits its turn. */
struct chunk {
	struct chunk_header header;
	uint64_t offset;
	uint64_t size;
	bool loaded;
	bool damaged;
	struct cursor contents; /* until its unpacker is used again */
	struct batch *batch;	/* NULL if it has none, or is malformed */
};

struct capture_reader {
	struct sink meter; /* measures notes, and passes all on to the caller's sink */
	int fd;
	char *name;
	uint64_t size;
	uint64_t offset;
	uint64_t note_bytes;
	bool bad_header;
	bool expects_no_end;
	enum pass pass;
	GError *error; /* the first of the pass */
	struct faults faults[N_PASSES];
	GHashTable *originals; /* the serial numbers of note chunks whose copy is still to come */
	GByteArray *window;    /* in which headers are searched */
	struct unpacker *unpacker;
};

bool capture_recognize(const void *head, size_t size)
{
	return size >= CAPTURE_MAGIC_SIZE && memcmp(head, CAPTURE_MAGIC, CAPTURE_MAGIC_SIZE) == 0;
}

static bool read_at(const CaptureReader *reader, uint64_t offset, void *buffer, size_t size)
{
	return pread(reader->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static bool check_header(CaptureReader *reader, GError **error)
{
	uint8_t header[CAPTURE_HEADER_SIZE] = { 0 };
	uint8_t expected[CAPTURE_HEADER_SIZE];
	struct cursor cursor = cursor_over(header, sizeof(header));
	uint32_t version;

	if (!read_at(reader, 0, header, sizeof(header)) ||
	    !capture_recognize(header, sizeof(header)))
		return fail(error,
			    "%s has no whole capture header\nIt was cut short: copy it again.",
			    reader->name);
	cursor_bytes(&cursor, CAPTURE_MAGIC_SIZE);
	version = cursor_u32(&cursor);
	format_put_file_header(expected, version);
	reader->bad_header = memcmp(header, expected, sizeof(header)) != 0;
	if (version == CAPTURE_VERSION)
		return true;
	return fail(error, "%s has capture format version %u%s, and this kmem reads version %d\n%s",
		    reader->name, version, reader->bad_header ? " in a damaged header" : "",
		    CAPTURE_VERSION,
		    reader->bad_header ? "Copy it again." : "Read it with a newer kmem.");
}

static bool over_budget(const CaptureReader *reader)
{
	return reader->note_bytes > LIMIT_FREE_BYTES + LIMIT_EXPANSION * reader->size;
}

static void meter_note(struct sink *sink, const struct note *note)
{
	CaptureReader *reader = (CaptureReader *)sink;

	reader->note_bytes += note_bytes(note) + NOTE_OVERHEAD;
	if (!over_budget(reader))
		sink_note(sink->next, note);
}

CaptureReader *capture_reader_open(int fd, const char *name, GError **error)
{
	g_autoptr(CaptureReader) reader = g_new0(CaptureReader, 1);
	struct stat status;

	reader->meter.note = meter_note;
	reader->fd = fd;
	reader->name = g_strdup(name);
	reader->originals = g_hash_table_new(NULL, NULL);
	reader->window = g_byte_array_new();
	reader->unpacker = unpacker_new(fd);
	if (fstat(fd, &status) < 0) {
		fail_errno(error, NULL, "cannot read %s", name);
		return NULL;
	}
	reader->size = status.st_size;
	return check_header(reader, error) ? g_steal_pointer(&reader) : NULL;
}

void capture_reader_free(CaptureReader *reader)
{
	if (!reader)
		return;
	close(reader->fd);
	unpacker_free(reader->unpacker);
	g_byte_array_unref(reader->window);
	g_hash_table_unref(reader->originals);
	g_free(reader->name);
	g_free(reader);
}

/* Moves to the next intact chunk header, or to the end of the file. */
static bool find_chunk(CaptureReader *reader, struct chunk_header *header, struct faults *faults)
{
	for (size_t step = CHUNK_HEADER_SIZE;; step = SEARCH_STEP) {
		size_t size = MIN(step, reader->size - reader->offset);
		uint8_t *bytes = g_byte_array_set_size(reader->window, size)->data;
		size_t skipped = 0;

		if (size < CHUNK_HEADER_SIZE || !read_at(reader, reader->offset, bytes, size)) {
			if (!reader->expects_no_end)
				faults->stray_bytes += reader->size - reader->offset;
			return false;
		}
		while (skipped + CHUNK_HEADER_SIZE <= size &&
		       !format_get_chunk_header(bytes + skipped, header))
			skipped++;
		faults->stray_bytes += skipped;
		reader->offset += skipped;
		if (skipped + CHUNK_HEADER_SIZE <= size)
			return true;
	}
}

static void load_chunk(struct chunk *chunk, struct unpacker *unpacker)
{
	chunk->loaded = true;
	chunk->damaged = !unpacker_load(unpacker, chunk->offset, &chunk->header, &chunk->contents);
	if (!chunk->damaged && chunk->header.type == CHUNK_EVENTS)
		chunk->batch = codec_get_batch(chunk->contents);
}

static void load_ahead(void *chunk, void **unpacker, void *reader)
{
	if (!*unpacker)
		*unpacker = unpacker_new(((const CaptureReader *)reader)->fd);
	load_chunk(chunk, *unpacker);
}

static bool deliver_notes(CaptureReader *reader, const struct chunk_header *header,
			  struct cursor contents)
{
	void *original = GUINT_TO_POINTER(header->original);

	if (!(header->flags & CHUNK_COPY))
		g_hash_table_add(reader->originals, original);
	else if (g_hash_table_remove(reader->originals, original))
		return true;
	return codec_get_notes(contents, &reader->meter);
}

/* Each pass checks what it reads. The second also checks what neither understands. */
static bool is_read_in(const struct chunk_header *header, enum pass pass)
{
	return header->type == CHUNK_WATERMARK ||
	       (pass == PASS_DEFINITIONS) == (header->type == CHUNK_DEFINITIONS);
}

/* False if the contents are malformed. */
static bool deliver_chunk(CaptureReader *reader, struct chunk *chunk)
{
	struct faults *faults = &reader->faults[reader->pass];
	uint64_t time;

	switch (chunk->header.type) {
	case CHUNK_DEFINITIONS:
	case CHUNK_TASKS:
		return deliver_notes(reader, &chunk->header, chunk->contents);
	case CHUNK_EVENTS:
		if (!chunk->batch)
			return false;
		faults->events_read += chunk->batch->n_events;
		sink_batch(&reader->meter, g_steal_pointer(&chunk->batch));
		return true;
	case CHUNK_WATERMARK:
		time = cursor_u64(&chunk->contents);
		if (!chunk->contents.failed)
			sink_watermark(&reader->meter, time);
		return !chunk->contents.failed;
	case CHUNK_END:
		faults->events_written = cursor_u64(&chunk->contents);
		return true;
	default:
		return true;
	}
}

/* Damage is counted and passed over. A chunk that is intact and still wrong ends the reading. */
static void read_chunk(CaptureReader *reader, struct chunk *chunk)
{
	struct faults *faults = &reader->faults[reader->pass];

	if (!chunk->loaded)
		load_chunk(chunk, reader->unpacker);
	if (chunk->damaged) {
		/* Both passes read the watermarks, and the second counts them. */
		if (reader->pass == PASS_EVENTS || chunk->header.type == CHUNK_DEFINITIONS) {
			faults->damaged_chunks++;
			faults->damaged_bytes += chunk->size;
		}
	} else if (!deliver_chunk(reader, chunk)) {
		fail(&reader->error,
		     "chunk %u of %s is malformed, or over a limit: %d CPUs, %d events, %d frames, %d bytes in a string" FOREIGN,
		     chunk->header.serial, reader->name, LIMIT_CPUS, LIMIT_BATCH_EVENTS,
		     LIMIT_STACK_DEPTH, LIMIT_STRING);
	} else if (over_budget(reader)) {
		fail(&reader->error,
		     "the definitions in %s pass the limit of %d times its size" FOREIGN,
		     reader->name, LIMIT_EXPANSION);
	}
}

static void retire_chunk(void *job, void *data)
{
	g_autofree struct chunk *chunk = job;
	CaptureReader *reader = data;

	if (!reader->error)
		read_chunk(reader, chunk);
	batch_free(chunk->batch);
}

/* Takes note of a header, and queues its chunk if this pass reads it. */
static void queue_chunk(CaptureReader *reader, struct thread_pool *thread_pool,
			const struct chunk *chunk)
{
	struct faults *faults = &reader->faults[reader->pass];
	const struct chunk_header *header = &chunk->header;

	/* Repeated or appended data would count twice. */
	if (header->serial < faults->chunks_expected) {
		faults->stray_bytes += chunk->size;
		return;
	}
	faults->chunks_read++;
	faults->chunks_expected = (uint64_t)header->serial + 1;
	faults->ended |= header->type == CHUNK_END;
	if (!is_read_in(header, reader->pass))
		return;
	if (header->type == CHUNK_EVENTS && header->size >= SMALLEST_AHEAD)
		thread_pool_submit(thread_pool, g_memdup2(chunk, sizeof(*chunk)));
	else
		thread_pool_pass(thread_pool, g_memdup2(chunk, sizeof(*chunk)));
}

static bool check_chunk_header(const CaptureReader *reader, const struct chunk_header *header,
			       GError **error)
{
	uint32_t size = MAX(header->size, header->stored_size);

	if (size > LIMIT_CHUNK_BYTES)
		return fail(error, "%s has a chunk of %u bytes, over the limit of %u" FOREIGN,
			    reader->name, size, LIMIT_CHUNK_BYTES);
	if (header->flags & ~(CHUNK_COMPRESSED | CHUNK_COPY | CHUNK_SAMPLED))
		return fail(
			error,
			"chunk %u of %s uses a feature that this kmem lacks\nRead it with a newer kmem.",
			header->serial, reader->name);
	return true;
}

static bool read_pass(CaptureReader *reader, enum pass pass, struct sink *sink, GError **error)
{
	struct thread_pool *thread_pool = thread_pool_new(&(struct thread_pool_client){
		load_ahead, retire_chunk, (GDestroyNotify)unpacker_free, reader, 1, CHUNKS_AHEAD });
	struct chunk chunk = { 0 };

	reader->faults[pass] = (struct faults){ 0 };
	reader->pass = pass;
	reader->meter.next = sink;
	reader->offset = CAPTURE_HEADER_SIZE;
	reader->note_bytes = 0;
	g_hash_table_remove_all(reader->originals);
	while (!reader->error && find_chunk(reader, &chunk.header, &reader->faults[pass])) {
		chunk.offset = reader->offset;
		chunk.size = MIN(CHUNK_HEADER_SIZE + (uint64_t)chunk.header.stored_size,
				 reader->size - reader->offset);
		/* The writer is in the middle of this one. */
		if (reader->expects_no_end &&
		    chunk.size < CHUNK_HEADER_SIZE + (uint64_t)chunk.header.stored_size)
			break;
		if (check_chunk_header(reader, &chunk.header, &reader->error))
			queue_chunk(reader, thread_pool, &chunk);
		reader->offset += chunk.size;
	}
	thread_pool_free(thread_pool);
	if (!reader->error)
		return true;
	g_propagate_error(error, g_steal_pointer(&reader->error));
	return false;
}

bool capture_reader_definitions(CaptureReader *reader, struct sink *sink, GError **error)
{
	return read_pass(reader, PASS_DEFINITIONS, sink, error);
}

bool capture_reader_events(CaptureReader *reader, struct sink *sink, GError **error)
{
	const struct faults *first = &reader->faults[PASS_DEFINITIONS];
	const struct faults *faults = &reader->faults[PASS_EVENTS];
	uint64_t chunks;
	uint64_t bytes;

	if (!read_pass(reader, PASS_EVENTS, sink, error))
		return false;
	chunks = first->damaged_chunks + faults->damaged_chunks + faults->chunks_expected -
		 faults->chunks_read;
	bytes = first->damaged_bytes + faults->damaged_bytes + faults->stray_bytes;
	if (reader->bad_header)
		sink_warn(sink, true, "the capture's header is damaged");
	if (chunks || bytes)
		sink_warn(sink, true,
			  "the capture is damaged: %" PRIu64 " of %" PRIu64
			  " chunks are missing, and %" PRIu64 " of %" PRIu64
			  " bytes are unreadable",
			  chunks, faults->chunks_expected, bytes, reader->size);
	if (faults->events_read < faults->events_written)
		sink_warn(sink, true, "%" PRIu64 " of the capture's %" PRIu64 " events are missing",
			  faults->events_written - faults->events_read, faults->events_written);
	if (!faults->ended && reader->expects_no_end)
		sink_warn(sink, false, "it is still being written, so this is what it has so far");
	else if (!faults->ended)
		sink_warn(sink, true,
			  "the capture is cut short after %" PRIu64
			  " bytes, and whatever followed is missing: "
			  "the recorder was killed, or the file was copied before it was whole",
			  reader->size);
	return true;
}

void capture_reader_expect_no_end(CaptureReader *reader)
{
	reader->expects_no_end = true;
}

const char *capture_reader_name(const CaptureReader *reader)
{
	return reader->name;
}

uint64_t capture_reader_size(const CaptureReader *reader)
{
	return reader->size;
}

double capture_reader_progress(const CaptureReader *reader)
{
	return (double)reader->offset / (double)reader->size;
}
