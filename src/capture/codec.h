/* SPDX-License-Identifier: MIT */
/* Turns notes and batches into the contents of chunks, and back. */
#pragma once

#include "base/cursor.h"
#include "model/sink.h"

void codec_put_note(GByteArray *out, const struct note *note);

/* Gives each note to @sink and skips unknown types. False if the bytes are malformed. */
bool codec_get_notes(struct cursor cursor, struct sink *sink);

void codec_put_batch(GByteArray *out, const struct batch *batch);

/* NULL if the bytes are malformed. The caller frees the batch. */
struct batch *codec_get_batch(struct cursor cursor);
