/* SPDX-License-Identifier: MIT */
#include "source/perfdata/file.h"

#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "model/limits.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define MAGIC_SIZE 8
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE 16
/* Larger than any record, and small enough to stay in the cache. */
#define BUFFER_SIZE (256U << 10)
#define DAMAGED "\nThe file is damaged or cut short: copy it again, or record again."

struct walk {
	int fd;
	uint64_t size;
	struct perf_file_client *client;
	ZSTD_DStream *zstd;
	uint8_t *unpacked;
	size_t n_unpacked; /* the start of a record, whose rest is in the next compressed one */
};

bool perf_file_recognize(const void *head, size_t size)
{
	return size >= MAGIC_SIZE && (memcmp(head, MAGIC, MAGIC_SIZE) == 0 ||
				      memcmp(head, SWAPPED_MAGIC, MAGIC_SIZE) == 0);
}

/* Reads a part of the file into *@buffer. The cursor has failed if the file has no such part. */
static struct cursor load(const struct walk *walk, uint64_t offset, uint64_t size, uint8_t **buffer)
{
	struct cursor cursor = cursor_over(NULL, 0);

	cursor.failed = true;
	if (size > LIMIT_CHUNK_BYTES || offset > walk->size || size > walk->size - offset)
		return cursor;
	*buffer = g_realloc(*buffer, size);
	if (size && pread(walk->fd, *buffer, size, (off_t)offset) != (ssize_t)size)
		return cursor;
	return cursor_over(*buffer, size);
}

/* Follows a section, which is an offset and a size. */
static struct cursor load_section(const struct walk *walk, struct cursor *from, uint8_t **buffer)
{
	uint64_t offset = cursor_u64(from);
	uint64_t size = cursor_u64(from);

	return load(walk, from->failed ? UINT64_MAX : offset, size, buffer);
}

static bool take_record(struct walk *walk, const struct record *record, GError **error)
{
	struct perf_metadata *metadata = walk->client->metadata;
	struct cursor body = record->body;
	struct cursor attribute = body;
	uint64_t feature;
	bool valid;

	switch (record->type) {
	case RECORD_ATTRIBUTE:
		cursor_u32(&attribute);
		attribute = cursor_slice(&body, cursor_u32(&attribute));
		valid = metadata_add_attribute(metadata, attribute, body);
		break;
	case RECORD_FEATURE:
		feature = cursor_u64(&body);
		valid = metadata_add_feature(metadata, feature, body);
		break;
	case RECORD_BUILD_ID:
		valid = metadata_add_build_id(metadata, record);
		break;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		valid = metadata_add_mapping(metadata, record);
		if (valid)
			return walk->client->record(walk->client->data, record, error);
		break;
	default:
		return walk->client->record(walk->client->data, record, error);
	}
	return valid || fail(error, "a record of type %u is malformed" DAMAGED, record->type);
}

/* Passes on the samples at the start of @stream, if any, and steps over them. */
static bool take_samples(const struct walk *walk, GBytes *bytes, struct cursor *stream,
			 GError **error)
{
	struct cursor ahead = *stream;
	size_t left = cursor_left(stream);
	struct record record;

	while (record_next(&ahead, &record) && record.type == PERF_RECORD_SAMPLE)
		left = cursor_left(&ahead);
	return left == cursor_left(stream) ||
	       walk->client->samples(walk->client->data, bytes,
				     cursor_slice(stream, cursor_left(stream) - left), error);
}

static struct cursor cursor_over_bytes(GBytes *bytes)
{
	return cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

/* Takes the whole records among the first @size unpacked bytes, and keeps the rest for later. */
static bool take_unpacked(struct walk *walk, size_t size, GError **error)
{
	g_autoptr(GBytes) bytes = g_bytes_new(walk->unpacked, size);
	struct cursor stream = cursor_over_bytes(bytes);
	struct record record;

	while (take_samples(walk, bytes, &stream, error)) {
		if (!record_next(&stream, &record)) {
			walk->n_unpacked = cursor_left(&stream);
			memcpy(walk->unpacked, stream.at, walk->n_unpacked);
			return true;
		}
		if (!take_record(walk, &record, error))
			break;
	}
	return false;
}

/* The compressed records are pieces of one zstd stream, which is again a stream of records. */
static bool unpack(struct walk *walk, const struct record *packed, GError **error)
{
	struct cursor body = packed->body;
	ZSTD_inBuffer in;
	bool full = true;

	if (packed->type == RECORD_COMPRESSED2)
		body = cursor_slice(&body, cursor_u64(&body));
	in = (ZSTD_inBuffer){ body.at, cursor_left(&body) };
	if (!walk->zstd) {
		walk->zstd = ZSTD_createDStream();
		walk->unpacked = g_malloc(BUFFER_SIZE);
	}
	while (in.pos < in.size || full) {
		ZSTD_outBuffer out = { walk->unpacked, BUFFER_SIZE, walk->n_unpacked };
		size_t result = ZSTD_decompressStream(walk->zstd, &out, &in);

		if (!ZSTD_isError(result) && !take_unpacked(walk, out.pos, error))
			return false;
		if (ZSTD_isError(result) || body.failed || walk->n_unpacked > UINT16_MAX)
			return fail(error, "its compressed data is malformed" DAMAGED);
		full = out.pos == out.size;
	}
	return true;
}

/* A few records are followed by data that their size leaves out. */
static bool take_appendix(struct walk *walk, const struct record *record, uint64_t *offset,
			  GError **error)
{
	g_autofree uint8_t *buffer = NULL;
	struct cursor body = record->body;
	uint64_t size = record->type == RECORD_AUXTRACE ? cursor_u64(&body) : cursor_u32(&body);

	if (size > walk->size - *offset ||
	    (record->type == RECORD_TRACING_DATA &&
	     !metadata_add_feature(walk->client->metadata, FEATURE_TRACING_DATA,
				   load(walk, *offset, size, &buffer))))
		return fail(error, "its tracing data is malformed" DAMAGED);
	*offset += size;
	return true;
}

/* Takes the whole records of @bytes, which lie at *@offset, and moves that past them. */
static bool take_stream(struct walk *walk, GBytes *bytes, uint64_t *offset, GError **error)
{
	struct cursor stream = cursor_over_bytes(bytes);
	uint64_t end = *offset + cursor_left(&stream);
	struct record record;

	while (take_samples(walk, bytes, &stream, error)) {
		bool more = record_next(&stream, &record);
		bool packed;

		*offset = end - cursor_left(&stream);
		if (!more)
			return true;
		if (record.type == RECORD_TRACING_DATA || record.type == RECORD_AUXTRACE)
			return take_appendix(walk, &record, offset, error);
		packed = record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2;
		if (!(packed ? unpack(walk, &record, error) : take_record(walk, &record, error)))
			break;
	}
	return false;
}

static bool walk_records(struct walk *walk, uint64_t offset, uint64_t end, GError **error)
{
	for (uint64_t previous = UINT64_MAX; offset < end && offset != previous;) {
		uint8_t *buffer = NULL;
		struct cursor loaded = load(walk, offset, MIN(BUFFER_SIZE, end - offset), &buffer);
		g_autoptr(GBytes) bytes = g_bytes_new_take(buffer, cursor_left(&loaded));

		previous = offset;
		if (!take_stream(walk, bytes, &offset, error))
			return false;
	}
	walk->client->unread = (offset < end ? end - offset : 0) + walk->n_unpacked;
	return true;
}

static bool read_attributes(const struct walk *walk, struct cursor *header)
{
	g_autofree uint8_t *table_buffer = NULL;
	g_autofree uint8_t *ids_buffer = NULL;
	uint64_t entry_size = cursor_u64(header);
	struct cursor table = load_section(walk, header, &table_buffer);
	uint64_t id_bytes = 0;

	while (cursor_left(&table)) {
		struct cursor attribute = cursor_slice(&table, entry_size - SECTION_SIZE);
		struct cursor ids = load_section(walk, &table, &ids_buffer);

		id_bytes += cursor_left(&ids);
		if (id_bytes > walk->size ||
		    !metadata_add_attribute(walk->client->metadata, attribute, ids))
			return false;
	}
	return !table.failed;
}

/* After the data comes one section for each feature whose bit is set. */
static bool read_features(const struct walk *walk, uint64_t features, uint64_t offset)
{
	g_autofree uint8_t *table_buffer = NULL;
	g_autofree uint8_t *buffer = NULL;
	uint64_t wanted = features & ((2U << FEATURE_CMDLINE) - 1);
	struct cursor table =
		load(walk, offset, __builtin_popcountll(wanted) * SECTION_SIZE, &table_buffer);

	for (unsigned int feature = 0; feature <= FEATURE_CMDLINE; feature++) {
		struct cursor data;

		if (!(wanted & 1U << feature))
			continue;
		data = load_section(walk, &table, &buffer);
		if (data.failed || !metadata_add_feature(walk->client->metadata, feature, data))
			return false;
	}
	return true;
}

static bool walk_file(struct walk *walk, GError **error)
{
	g_autofree uint8_t *buffer = NULL;
	struct cursor header = load(walk, 0, MIN(walk->size, FILE_HEADER_SIZE), &buffer);
	const void *magic = cursor_bytes(&header, MAGIC_SIZE);
	uint64_t offset, size, features;

	if (magic && memcmp(magic, SWAPPED_MAGIC, MAGIC_SIZE) == 0)
		return fail(error, "it is from a big-endian machine, which kmem does not read\n"
				   "Use `perf kmem stat` for this file.");
	walk->client->metadata->pipe = cursor_u64(&header) == PIPE_HEADER_SIZE;
	if (walk->client->metadata->pipe)
		return walk_records(walk, PIPE_HEADER_SIZE, walk->size, error);
	if (!read_attributes(walk, &header))
		return fail(error, "its list of events is malformed" DAMAGED);
	offset = cursor_u64(&header);
	size = cursor_u64(&header);
	cursor_bytes(&header, SECTION_SIZE);
	features = cursor_u64(&header);
	if (features & 1U << FEATURE_DIR_FORMAT)
		return fail(error, "it is part of a directory that `perf record --threads` made\n"
				   "Make one file of it: perf inject -i DIRECTORY -o perf.data");
	if (!size)
		return fail(
			error,
			"perf did not finish it, so it lacks the tracepoint formats\n"
			"Record again, and end perf with Ctrl-C; or use kmem record, which survives a kill.");
	if (offset > walk->size || size > walk->size - offset ||
	    !read_features(walk, features, offset + size))
		return fail(
			error,
			"its end, which holds the tracepoint formats, is missing or malformed" DAMAGED);
	return walk_records(walk, offset, offset + size, error);
}

bool perf_file_walk(int fd, struct perf_file_client *client, GError **error)
{
	struct walk walk = { .fd = fd, .client = client };
	struct stat status;
	bool walked;

	if (fstat(fd, &status) < 0)
		return fail_errno(error, NULL, "cannot read it");
	walk.size = status.st_size;
	walked = walk_file(&walk, error);
	ZSTD_freeDStream(walk.zstd);
	g_free(walk.unpacked);
	return walked;
}
