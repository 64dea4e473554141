/* SPDX-License-Identifier: MIT */
/*
 * pprof's profile.proto, gzipped. It needs two wire types, which is too little for a library.
 *
 * A streaming profile holds running totals, which a collector fetches again and again. Grafana
 * Alloy subtracts the last one, matching samples by their addresses and all their labels, and has
 * room for four values. Parca reads a profile that has a duration as a difference already.
 */
#include <zlib.h>

#include "base/tables.h"
#include "base/text.h"
#include "output/output.h"

/* Field numbers. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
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
	LABEL_TEXT,
	LABEL_NUMBER,
	LABEL_UNIT
};
enum {
	ID = 1, /* of a location, a function or a mapping */
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	MAPPING_LIMIT = 3,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4
};

enum {
	WIRE_VARINT = 0,
	WIRE_BYTES = 2
};

#define GZIP_WINDOW (MAX_WBITS + 16)
#define ONLY_MAPPING 1
/* Addresses are made up, of this many hexadecimal digits. No kernel address is as low. */
#define ADDRESS_DIGITS 12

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
	const Document *document;
	bool is_streaming;
	GHashTable *strings;		   /* to their indexes */
	GHashTable *functions, *locations; /* from their texts to their ids */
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

static size_t new_id(GHashTable *known, const char *text)
{
	size_t id = g_hash_table_size(known) + 1;

	g_hash_table_insert(known, g_strdup(text), GSIZE_TO_POINTER(id));
	return id;
}

static size_t function_id(struct profile *profile, const char *name, const char *file)
{
	g_autofree char *text = g_strjoin(";", name, file, NULL);
	size_t id = table_number(profile->functions, text);
	GString *function;

	if (id)
		return id;
	id = new_id(profile->functions, text);
	function = put_number(g_string_new(NULL), ID, id);
	put_number(function, FUNCTION_NAME, string_index(profile, *name ? name : "[unknown]"));
	put_number(function, FUNCTION_FILE, string_index(profile, file));
	put_message(profile->bytes, PROFILE_FUNCTION, function);
	return id;
}

/* @place is "file:line", or empty. */
static void put_line(struct profile *profile, GString *location, const char *frame,
		     const char *place)
{
	const char *colon = strrchr(place, ':');
	g_autofree char *file = g_strndup(place, colon ? colon - place : 0);
	g_autofree char *name = g_strndup(
		frame, strlen(frame) - (g_str_has_suffix(frame, INLINED) ? strlen(INLINED) : 0));

	put_message(location, LOCATION_LINE,
		    number_pair(function_id(profile, name, file),
				colon ? g_ascii_strtoull(colon + 1, NULL, 10) : 0));
}

/* A hash, so that it is the same in every profile, and says nothing of where the kernel lies. */
static uint64_t made_up_address(const char *text)
{
	g_autofree char *digits = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	digits[ADDRESS_DIGITS] = '\0';
	return g_ascii_strtoull(digits, NULL, 16);
}

/* @text has each frame of the location and then its place, each ended by ';'. */
static size_t location_id(struct profile *profile, const char *text)
{
	size_t id = table_number(profile->locations, text);
	g_auto(GStrv) parts = NULL;
	GString *location;

	if (id)
		return id;
	id = new_id(profile->locations, text);
	location = put_number(g_string_new(NULL), ID, id);
	put_number(location, LOCATION_MAPPING, ONLY_MAPPING);
	put_number(location, LOCATION_ADDRESS, made_up_address(text));
	parts = g_strsplit(text, ";", -1);
	for (char **part = parts; part[1]; part += 2)
		put_line(profile, location, part[0], part[1]);
	put_message(profile->bytes, PROFILE_LOCATION, location);
	return id;
}

/* A location is a function's frame, after those that were inlined into it. */
static void put_locations(struct profile *profile, GString *sample, const char *stack,
			  const char *lines)
{
	g_auto(GStrv) frames = g_strsplit(stack, ";", -1);
	g_auto(GStrv) places = g_strsplit(lines ? lines : "", ";", -1);
	bool has_places = g_strv_length(places) == g_strv_length(frames);
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = g_strv_length(frames); i--;) {
		g_string_append_c(g_string_append(text, frames[i]), ';');
		g_string_append_c(g_string_append(text, has_places ? places[i] : ""), ';');
		if (i && g_str_has_suffix(frames[i], INLINED))
			continue;
		put_number(sample, SAMPLE_LOCATION, location_id(profile, text->str));
		g_string_truncate(text, 0);
	}
}

/* It says that all has names already, so that nobody looks the addresses up. */
static void put_mapping(struct profile *profile)
{
	GString *mapping = put_number(g_string_new(NULL), ID, ONLY_MAPPING);

	put_number(mapping, MAPPING_LIMIT, UINT64_C(1) << 4 * ADDRESS_DIGITS);
	put_number(mapping, MAPPING_FILE, string_index(profile, "[kernel]"));
	for (unsigned int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		put_number(mapping, field, true);
	put_message(profile->bytes, PROFILE_MAPPING, mapping);
}

static bool has_type(const struct profile *profile, size_t type)
{
	struct cell total = document_figure(profile->document, sample_types[type].metric);

	return type ? total.type != CELL_NULL : total.number > 0 && !profile->is_streaming;
}

/* Errors do not add up as sample types do, so this is a label. */
static void put_error(struct profile *profile, GString *sample, const struct table *paths,
		      const struct table_row *row)
{
	int column = table_find_column(paths, "live_bytes_error");
	uint64_t error = column < 0 ? 0 : table_row_cell(row, column)->number;
	GString *label;

	if (!error)
		return;
	label = put_number(g_string_new(NULL), LABEL_KEY,
			   string_index(profile, "live_bytes_error"));
	put_number(label, LABEL_NUMBER, error);
	put_message(sample, SAMPLE_LABEL,
		    put_number(label, LABEL_UNIT, string_index(profile, "bytes")));
}

static void put_sample(struct profile *profile, const struct table *paths,
		       const struct table_row *row)
{
	int frames_column = table_find_column(paths, "frames");
	int lines_column = table_find_column(paths, "lines");
	GString *sample = g_string_new(NULL);

	put_locations(profile, sample, table_row_cell(row, frames_column)->text,
		      lines_column > frames_column ? table_row_cell(row, lines_column)->text :
						     NULL);
	for (size_t type = 0; type < G_N_ELEMENTS(sample_types); type++)
		if (has_type(profile, type))
			put_number(sample, SAMPLE_VALUE,
				   table_row_cell(
					   row, table_find_column(paths, sample_types[type].metric))
					   ->number);
	for (int i = 0; i < frames_column; i++) {
		const struct column *column = table_column(paths, i);
		g_autoptr(GString) value = g_string_new(NULL);
		size_t key = string_index(profile, column->name);

		cell_append(value, *table_row_cell(row, i));
		if (value->len && column->is_key && column->unit != UNIT_STACK &&
		    !g_str_equal(column->name, "function"))
			put_message(sample, SAMPLE_LABEL,
				    number_pair(key, string_index(profile, value->str)));
	}
	if (!profile->is_streaming)
		put_error(profile, sample, paths, row);
	put_message(profile->bytes, PROFILE_SAMPLE, sample);
}

/* Pyroscope names a profile's type by its period. This is that of Go's heap profiles. */
static void put_times(struct profile *profile)
{
	size_t space = string_index(profile, "space");
	double duration = cell_real(document_figure(profile->document, "duration"));

	put_message(profile->bytes, PROFILE_PERIOD_TYPE,
		    number_pair(space, string_index(profile, "bytes")));
	put_number(profile->bytes, PROFILE_PERIOD, 1);
	put_number(profile->bytes, PROFILE_TIME,
		   document_figure(profile->document, "unix_time").number);
	if (!profile->is_streaming)
		put_number(profile->bytes, PROFILE_DURATION, (uint64_t)(MIN(duration, 1e9) * 1e9));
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
	g_autoptr(GHashTable) functions =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GHashTable) locations =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) bytes = g_string_new(NULL);
	const struct table *paths = document_table(document, "paths");
	struct profile profile = {
		bytes, document, style->streaming, strings, functions, locations
	};

	string_index(&profile, "");
	for (size_t type = 0; type < G_N_ELEMENTS(sample_types); type++) {
		size_t name = string_index(&profile, sample_types[type].name);

		if (has_type(&profile, type))
			put_message(
				bytes, PROFILE_SAMPLE_TYPE,
				number_pair(name, string_index(&profile, sample_types[type].unit)));
		if (style->opens_on_weight &&
		    g_str_equal(sample_types[type].metric, document->weight))
			put_number(bytes, PROFILE_DEFAULT_TYPE, name);
	}
	for (unsigned int i = 0; i < paths->rows->len; i++)
		put_sample(&profile, paths, paths->rows->pdata[i]);
	put_mapping(&profile);
	put_times(&profile);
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
	.shows_lines = true,
	.shows_labels = true,
	.write = write_document,
};
