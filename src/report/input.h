/* SPDX-License-Identifier: MIT */
/* Opens what -i names, a capture or a perf.data, from a file or a pipe, as a capture. */
#pragma once

#include "capture/series.h"
#include "cli/options.h"
#include "decode/decoders.h"
#include "ledger/analysis.h"

/* These matter for a perf.data only. */
struct import_options {
	char *kallsyms;
	struct decoder_choice decoders;
};

void import_options_add(Options *options, struct import_options *import);

typedef struct input {
	char *name;
	CaptureSeries *series;
	struct catalog *catalog; /* with all of the definitions */
	uint64_t start, duration;
	struct span span;  /* the part of it that the report is of */
	GArray *snapshots; /* when each was taken, of struct dated_snapshot */
} Input;

Input *input_open(const char *path, const struct import_options *import, GError **error);
/* Takes @fd, which must be a seekable capture. @name is for messages. */
Input *input_adopt(int fd, const char *name, GError **error);
/* Likewise for @series. */
Input *input_of_series(CaptureSeries *series, const char *name, GError **error);
void input_free(Input *input);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

/* The time that is @offset after its start, and the reverse. Neither wraps around. */
static inline uint64_t input_time(const Input *input, uint64_t offset)
{
	return input->start + MIN(offset, UINT64_MAX - input->start);
}

static inline uint64_t input_offset(const Input *input, uint64_t time)
{
	return time - MIN(time, input->start);
}

/* Whether it has snapshots between its two ends, as kmem watch takes them. */
bool input_has_many_snapshots(const Input *input);
/* Makes the catalog's snapshots the last ones up to each end of the span, and warns of that. */
bool input_choose_snapshots(Input *input, GError **error);

/* Gives @sink the events, and shows on a terminal how far a long read has come. */
bool input_read(Input *input, struct sink *sink, GError **error);

/* Writes the perf.data at @path to @fd as a capture, and says how many events that holds. */
bool input_convert(const char *path, const struct import_options *import, int fd, const char *name,
		   uint64_t *events, GError **error);
