/* SPDX-License-Identifier: MIT */
/* pprof's profile.proto, gzipped. It needs two wire types, which is too little for a library. */
#include <zlib.h>

#include "base/text.h"
#include "output/output.h"

/* Field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE = 14,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATION = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	LOCATION_ID = 1,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

#define GZIP_WINDOW (MAX_WBITS + 16)

/* The last is pprof's default. */
static const struct {
	const char *metric, *name, *unit;
} sample_types[] = {
	{ "events", "events", "count" },	   { "allocs", "alloc_objects", "count" },
	{ "bytes_alloc", "alloc_space", "bytes" }, { "live", "inuse_objects", "count" },
	{ "live_bytes", "inuse_space", "bytes" },  { "held", "held_objects", "count" },
	{ "held_bytes", "held_space", "bytes" },
};

struct profile {
	GString *bytes;
	GHashTable *strings; /* to their indexes */
	GHashTable *frames;  /* the indexes that have a function and a location, with that id */
};

static void put_varint(GString *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_append_c(out, (char)(value | 0x80));
	g_string_append_c(out, (char)value);
}

static GString *put_number(GString *out, unsigned int field, uint64_t value)
{
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, value);
	return out;
}

/* Takes @message. */
static GString *put_message(GString *out, unsigned int field, GString *message)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, message->len);
	g_string_append_len(out, message->str, (gssize)message->len);
	g_string_free(message, TRUE);
	return out;
}

static GString *number_pair(uint64_t first, uint64_t second)
{
	return put_number(put_number(g_string_new(NULL), 1, first), 2, second);
}

static size_t string_index(struct profile *profile, const char *text)
{
	g_autofree char *safe = text_printable(text);
	void *index;

	if (!g_hash_table_lookup_extended(profile->strings, safe, NULL, &index)) {
		index = GSIZE_TO_POINTER(g_hash_table_size(profile->strings));
		put_message(profile->bytes, PROFILE_STRING, g_string_new(safe));
		g_hash_table_insert(profile->strings, g_steal_pointer(&safe), index);
	}
	return GPOINTER_TO_SIZE(index);
}

static size_t location_id(struct profile *profile, const char *frame)
{
	size_t id = string_index(profile, *frame ? frame : "[unknown]");

	if (g_hash_table_add(profile->frames, GSIZE_TO_POINTER(id))) {
		put_message(profile->bytes, PROFILE_FUNCTION, number_pair(id, id));
		put_message(profile->bytes, PROFILE_LOCATION,
			    put_message(put_number(g_string_new(NULL), LOCATION_ID, id),
					LOCATION_LINE,
					put_number(g_string_new(NULL), LINE_FUNCTION, id)));
	}
	return id;
}

static bool has_type(const Document *document, size_t type)
{
	struct cell total = document_figure(document, sample_types[type].metric);

	return type ? total.type != CELL_NULL : total.number > 0;
}

static void put_sample(struct profile *profile, const Document *document, const struct table *paths,
		       const struct table_row *row)
{
	int frames_column = table_find_column(paths, "frames");
	g_auto(GStrv) frames = g_strsplit(table_row_cell(row, frames_column)->text, ";", -1);
	GString *sample = g_string_new(NULL);

	for (unsigned int i = g_strv_length(frames); i--;)
		put_number(sample, SAMPLE_LOCATION, location_id(profile, frames[i]));
	for (size_t type = 0; type < G_N_ELEMENTS(sample_types); type++)
		if (has_type(document, type))
			put_number(sample, SAMPLE_VALUE,
				   table_row_cell(
					   row, table_find_column(paths, sample_types[type].metric))
					   ->number);
	for (int i = 0; i < frames_column; i++) {
		const struct column *column = table_column(paths, i);
		g_autoptr(GString) value = g_string_new(NULL);
		size_t key = string_index(profile, column->name);

		cell_append(value, *table_row_cell(row, i));
		if (value->len && column->unit != UNIT_STACK &&
		    !g_str_equal(column->name, "function"))
			put_message(sample, SAMPLE_LABEL,
				    number_pair(key, string_index(profile, value->str)));
	}
	put_message(profile->bytes, PROFILE_SAMPLE, sample);
}

static void put_gzipped(FILE *out, const GString *bytes)
{
	z_stream stream = { .next_in = (Bytef *)bytes->str, .avail_in = bytes->len };
	Bytef buffer[16384];
	int state = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
				 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);

	if (state != Z_OK)
		g_error("failed to allocate memory for gzip");
	while (state == Z_OK) {
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		state = deflate(&stream, Z_FINISH);
		fwrite(buffer, 1, sizeof(buffer) - stream.avail_out, out);
	}
	deflateEnd(&stream);
}

static void write_document(FILE *out, const Document *document, const struct style *style)
{
	g_autoptr(GHashTable) strings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) bytes = g_string_new(NULL);
	const struct table *paths = document_table(document, "paths");
	struct profile profile = { bytes, strings, frames };

	string_index(&profile, "");
	for (size_t type = 0; type < G_N_ELEMENTS(sample_types); type++) {
		size_t name = string_index(&profile, sample_types[type].name);

		if (has_type(document, type))
			put_message(
				bytes, PROFILE_SAMPLE_TYPE,
				number_pair(name, string_index(&profile, sample_types[type].unit)));
		if (style->opens_on_weight &&
		    g_str_equal(sample_types[type].metric, document->weight))
			put_number(bytes, PROFILE_DEFAULT_TYPE, name);
	}
	for (unsigned int i = 0; i < paths->rows->len; i++)
		put_sample(&profile, document, paths, paths->rows->pdata[i]);
	put_number(bytes, PROFILE_DURATION,
		   (uint64_t)(MIN(cell_real(document_figure(document, "duration")), 1e9) * 1e9));
	for (unsigned int i = 0; i < document->warnings->len; i++)
		put_number(bytes, PROFILE_COMMENT,
			   string_index(&profile, document->warnings->pdata[i]));
	put_gzipped(out, bytes);
}

const struct format format_pprof = {
	.name = "pprof",
	.kind = DOCUMENT_PROFILE,
	.audience = FOR_PROGRAMS,
	.binary = true,
	.write = write_document,
};
