/* SPDX-License-Identifier: MIT */
#include "perf_data.h"

#include <linux/perf_event.h>
#include <zstd.h>

#include "files.h"
#include "recording.h"

#define FIRST_ID 400
#define PID 10
#define ATTRIBUTE_SIZE 64
#define HEADER_SIZE 104
#define SAMPLE_TYPE                                                                      \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | \
	 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_CGROUP)

#define FIELD(declaration, offset, size, sign) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"

/* The names of the tracepoints are in the order of TYPE_KMALLOC and its kin. */
static const char *const tracepoints[] = { "kmalloc", "kfree", "kmem_cache_alloc",
					   "kmem_cache_free" };

char *perf_data_format(const char *name)
{
	static const char common[] = FIELD("unsigned short common_type", 0, 2,
					   0) FIELD("unsigned char common_flags", 2, 1, 0)
		FIELD("int common_pid", 4, 4, 1) "\n" FIELD("unsigned long call_site", 8, 8, 0)
			FIELD("const void * ptr", 16, 8, 0);
	static const char sizes[] =
		FIELD("size_t bytes_req", 24, 8, 0) FIELD("size_t bytes_alloc", 32, 8, 0)
			FIELD("unsigned long gfp_flags", 40, 8, 0) FIELD("int node", 48, 4, 1);
	static const char flags[] =
		", __print_flags(REC->gfp_flags, \"|\", "
		"{(unsigned long)((( gfp_t)(0x400u|0x800u)) | 0xc0u), \"GFP_KERNEL\"}, "
		"{(1UL << 22) & ~1, \"__GFP_ACCOUNT\"})";

	for (int i = 0; i < (int)G_N_ELEMENTS(tracepoints); i++)
		if (g_str_equal(name, tracepoints[i]))
			return g_strdup_printf(
				"name: %s\nID: %d\nformat:\n%s%s%s%s\nprint fmt: \"\"%s\n", name,
				FIRST_ID + i, common, i % 2 ? "" : sizes,
				i >= TYPE_CACHE_ALLOC ? FIELD("__data_loc char[] name", 52, 4, 0) :
							"",
				i == TYPE_CACHE_ALLOC ? FIELD("bool accounted", 56, 1, 0) : "",
				i == TYPE_KMALLOC ? flags : "");
	return NULL;
}

static void put_words(GByteArray *out, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		put_integer(out, words[i], sizeof(*words));
}

#define PUT(out, ...)                               \
	put_words(out, (uint64_t[]){ __VA_ARGS__ }, \
		  sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
#define PAIR(low, high) ((uint64_t)(high) << 32 | (uint32_t)(low))

static void put_string(GByteArray *out, const char *text)
{
	g_byte_array_append(out, (const uint8_t *)text, strlen(text) + 1);
}

static void pad(GByteArray *out)
{
	put_integer(out, 0, -out->len % 8);
}

/* Each of these empties @body. */
static void put_bytes(GByteArray *out, GByteArray *body)
{
	g_byte_array_append(out, body->data, body->len);
	g_byte_array_set_size(body, 0);
}

static void put_record(GByteArray *out, uint32_t type, GByteArray *body)
{
	PUT(out, PAIR(type, (body->len + 8) << 16 | PERF_RECORD_MISC_KERNEL));
	put_bytes(out, body);
}

static void put_side_band(GByteArray *out, uint32_t type, GByteArray *body)
{
	pad(body);
	PUT(body, PAIR(PID, PID), START, 0, 1);
	put_record(out, type, body);
}

static void put_sample(GByteArray *out, int type, uint32_t cpu, uint64_t time, uint64_t address)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	bool cache = type >= TYPE_CACHE_ALLOC;

	PUT(body, type + 1, PAIR(PID, PID), START + time, cpu);
	PUT(body, 3, PERF_CONTEXT_KERNEL, TEXT + 0x10, TEXT + 0x110);
	put_integer(body, 68, 4);
	PUT(body, PAIR(FIRST_ID + type, PID), TEXT + 0x10, HEAP + address, cache ? 192 : 48,
	    cache ? 192 : 64, GFP_KERNEL | GFP_ACCOUNT, PAIR(-1, 7 << 16 | 60));
	put_integer(body, 1, 4);
	put_string(body, "dentry");
	pad(body);
	PUT(body, CGROUP_WEB);
	put_record(out, PERF_RECORD_SAMPLE, body);
}

static void put_data(GByteArray *out)
{
	g_autoptr(GByteArray) body = g_byte_array_new();

	PUT(body, UINT32_MAX, TEXT, 0x1000000, TEXT);
	put_string(body, "[kernel.kallsyms]_text");
	put_side_band(out, PERF_RECORD_MMAP, body);
	PUT(body, PAIR(PID, 1), PAIR(PID, 1), START);
	put_side_band(out, PERF_RECORD_FORK, body);
	PUT(body, PAIR(PID, PID));
	put_string(body, "worker");
	put_side_band(out, PERF_RECORD_COMM, body);
	PUT(body, PAIR(PID, PID), 2, 4, 11, 4, 12);
	put_side_band(out, PERF_RECORD_NAMESPACES, body);
	PUT(body, CGROUP_WEB);
	put_string(body, "/web");
	put_side_band(out, PERF_RECORD_CGROUP, body);
	for (int i = 0; i < 3; i++)
		put_sample(out, TYPE_KMALLOC, 0, 1 + i, 64 * i);
	put_record(out, 68, body); /* FINISHED_ROUND */
	put_sample(out, TYPE_KFREE, 1, 10, 0);
	put_sample(out, TYPE_CACHE_ALLOC, 1, 11, 4096);
	put_sample(out, TYPE_CACHE_FREE, 1, 12, 4096);
	PUT(body, 1, 5);
	put_side_band(out, PERF_RECORD_LOST, body);
	put_record(out, 68, body);
}

/* perf cuts one zstd stream into records wherever it likes. */
static void compress_data(GByteArray *data)
{
	g_autoptr(GByteArray) body = g_byte_array_new();
	uint8_t packed[4096];
	size_t size = ZSTD_compress(packed, sizeof(packed), data->data, data->len, 1);

	g_byte_array_set_size(data, 0);
	put_record(data, 81, g_byte_array_append(body, packed, size / 2));
	put_record(data, 81, g_byte_array_append(body, packed + size / 2, size - size / 2));
}

static void put_attribute(GByteArray *out, int type)
{
	PUT(out, PAIR(PERF_TYPE_TRACEPOINT, ATTRIBUTE_SIZE), FIRST_ID + type, 1, SAMPLE_TYPE, 0,
	    1 << 18 /* sample_id_all */, 0, 0);
}

static void put_tracing_data(GByteArray *out)
{
	put_string(out, "\x17\x08\x44tracing0.6");
	put_integer(out, 8 << 8, 2);
	put_integer(out, 4096, 4);
	put_string(out, "header_page");
	PUT(out, 0);
	put_string(out, "header_event");
	PUT(out, 0, PAIR(0, 1));
	put_string(out, "kmem");
	put_integer(out, G_N_ELEMENTS(tracepoints), 4);
	for (size_t i = 0; i < G_N_ELEMENTS(tracepoints); i++) {
		g_autofree char *format = perf_data_format(tracepoints[i]);

		PUT(out, strlen(format));
		g_byte_array_append(out, (const uint8_t *)format, strlen(format));
	}
	pad(out);
}

static void put_release(GByteArray *out)
{
	put_integer(out, 12, 4);
	put_string(out, "6.18.0-test");
}

static void put_pipe(GByteArray *out, GByteArray *data)
{
	g_autoptr(GByteArray) body = g_byte_array_new();

	PUT(out, 16);
	for (int i = 0; i < (int)G_N_ELEMENTS(tracepoints); i++) {
		put_attribute(body, i);
		PUT(body, i + 1);
		put_record(out, 64, body); /* HEADER_ATTR */
	}
	PUT(body, 4); /* OSRELEASE */
	put_release(body);
	put_record(out, 80, body); /* HEADER_FEATURE */
	put_tracing_data(body);
	PUT(out, PAIR(66, 16 << 16), body->len); /* HEADER_TRACING_DATA */
	put_bytes(out, body);
	put_bytes(out, data);
}

static void put_file(GByteArray *out, GByteArray *data)
{
	const int count = G_N_ELEMENTS(tracepoints);
	const uint64_t table = HEADER_SIZE + 8 * count;
	const uint64_t table_size = (ATTRIBUTE_SIZE + 16) * count;
	g_autoptr(GByteArray) tracing = g_byte_array_new();
	uint64_t features;

	PUT(out, HEADER_SIZE, ATTRIBUTE_SIZE + 16, table, table_size, table + table_size, data->len,
	    0, 0, 1 << 1 | 1 << 4 /* TRACING_DATA, OSRELEASE */, 0, 0, 0);
	for (int i = 0; i < count; i++)
		PUT(out, i + 1);
	for (int i = 0; i < count; i++) {
		put_attribute(out, i);
		PUT(out, HEADER_SIZE + 8 * i, 8);
	}
	put_bytes(out, data);
	put_tracing_data(tracing);
	features = out->len + 32;
	PUT(out, features, tracing->len, features + tracing->len, 16);
	put_bytes(out, tracing);
	put_release(out);
}

GByteArray *perf_data_sample(enum perf_mode mode)
{
	GByteArray *out = g_byte_array_append(g_byte_array_new(), (const uint8_t *)"PERFILE2", 8);
	g_autoptr(GByteArray) data = g_byte_array_new();

	put_data(data);
	if (mode == PERF_MODE_COMPRESSED)
		compress_data(data);
	if (mode == PERF_MODE_PIPE)
		put_pipe(out, data);
	else
		put_file(out, data);
	return out;
}
