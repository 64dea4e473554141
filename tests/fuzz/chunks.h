/* SPDX-License-Identifier: MIT */
/*
 * The input of fuzz_chunks: a struct choices, then chunks. Each is CHUNK_MAGIC, a tag, and all the
 * bytes up to the next magic. With no lengths or checksums to keep right, any mutation gets
 * through. An end chunk ends a capture, and what follows it is a second one.
 */
#pragma once

#include <stdint.h>

struct choices {
	uint8_t view;
	uint8_t keys[2];
	uint8_t metric;
	uint8_t width;
	uint8_t query; /* of QUERY_ bits */
	uint8_t style; /* of STYLE_ bits */
};

enum {
	QUERY_SORT = 0x01,
	QUERY_PAGES = 0x02,
	QUERY_MERGE = 0x04,
	QUERY_DEPTH = 0x08,
	QUERY_IRQ = 0x10,
	QUERY_WINDOW = 0x20,
	QUERY_FILTER = 0x40,
	QUERY_EVICT = 0x80,
};

enum {
	STYLE_COLOUR = 0x01,
	STYLE_UTF8 = 0x02,
	STYLE_FLAT = 0x04,
	STYLE_LIMIT = 0x08,
	STYLE_RAW = 0x10,
	STYLE_MIN_AGE = 0x20,
	STYLE_AT_OOM = 0x40,
	STYLE_AT_PEAK = 0x80,
};

#define TAG_TYPE 0x07
#define TAG_COMPRESS 0x08
#define TAG_COPY 0x10
#define TAG_SKIP_SERIAL 0x20

#define N_VIEWS 13
