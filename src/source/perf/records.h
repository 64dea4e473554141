/* SPDX-License-Identifier: MIT */
/* Parses perf's records, from a ring or from a perf.data. */
#pragma once

#include <linux/perf_event.h>

#include "model/cursor.h"
#include "model/sink.h"

/* What an event's attributes say about the shape of its records. */
struct record_layout {
	uint64_t sample_type;
	uint64_t read_format;
	bool sample_id_all;
};

struct record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
};

/* What the layout lacks is 0. The cursors point into the record. */
struct sample {
	uint64_t time;
	uint64_t cgroup;
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	struct cursor callchain;
	struct cursor raw;
};

/* Steps over one record. False, with @stream unmoved, if no whole one is there. */
static inline bool record_next(struct cursor *stream, struct record *record)
{
	struct cursor ahead = *stream;
	uint16_t size;

	record->type = cursor_u32(&ahead);
	record->misc = cursor_u16(&ahead);
	size = cursor_u16(&ahead);
	record->body = cursor_slice(&ahead, (uint64_t)size - sizeof(struct perf_event_header));
	if (ahead.failed)
		return false;
	*stream = ahead;
	return true;
}

bool record_parse_sample(const struct record_layout *layout, const struct cursor *bytes,
			 struct sample *sample);

/* The time, task and CPU that end every other record. */
void record_parse_trailer(const struct record_layout *layout, struct cursor body,
			  struct sample *sample);

/* Turns a record about a task or a cgroup into a note. False if it is malformed. */
bool record_to_note(const struct record_layout *layout, const struct record *record,
		    struct sink *sink);
