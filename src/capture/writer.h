/* SPDX-License-Identifier: MIT */
/* Writes a recording as a capture file, compressing on threads of its own. */
#pragma once

#include "model/sink.h"

typedef struct capture_writer CaptureWriter;

/* The values are zstd's levels. */
enum capture_packing {
	CAPTURE_TO_KEEP = 1,
	CAPTURE_TEMPORARY = -100, /* up to twice the size, compressed in a tenth of the time */
};

/* The caller keeps @fd, which may be a pipe. @name is for messages. */
CaptureWriter *capture_writer_new(int fd, const char *name, enum capture_packing packing);
void capture_writer_free(CaptureWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CaptureWriter, capture_writer_free)

/* Each watermark sends what is ready to the file. */
struct sink *capture_writer_sink(CaptureWriter *writer);

/* Waits until all up to the last watermark is in the file. */
void capture_writer_flush(CaptureWriter *writer);

/* Writes what is left, and then the end chunk, which marks the capture as complete. */
bool capture_writer_finish(CaptureWriter *writer, GError **error);

/* Once a write has failed, the writer discards all input, and finishing gives the cause. */
bool capture_writer_failed(const CaptureWriter *writer);

uint64_t capture_writer_bytes(const CaptureWriter *writer);
uint64_t capture_writer_events(const CaptureWriter *writer);
