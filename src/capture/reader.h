/* SPDX-License-Identifier: MIT */
/*
 * Reads a capture file in two passes: the definitions first, so that every name is known, and then
 * the events. It steps over damage, and reports it to the sink as a warning.
 */
#pragma once

#include "model/sink.h"

typedef struct capture_reader CaptureReader;

/* Whether a file that starts with @size bytes of @head is meant to be a capture. */
bool capture_recognize(const void *head, size_t size);

/* Takes @fd, which must be seekable. @name is for messages. */
CaptureReader *capture_reader_open(int fd, const char *name, GError **error);
void capture_reader_free(CaptureReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CaptureReader, capture_reader_free)

/* For a capture that is still being written, so that the lack of its end is no fault. */
void capture_reader_expect_no_end(CaptureReader *reader);

/* Gives @sink every definition and every watermark. */
bool capture_reader_definitions(CaptureReader *reader, struct sink *sink, GError **error);

/* Gives @sink the batches, changes to tasks and watermarks, then a warning for each fault. */
bool capture_reader_events(CaptureReader *reader, struct sink *sink, GError **error);

const char *capture_reader_name(const CaptureReader *reader);
uint64_t capture_reader_size(const CaptureReader *reader);

/* How far the current pass has come, from 0 to 1. */
double capture_reader_progress(const CaptureReader *reader);
