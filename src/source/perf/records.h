/* SPDX-License-Identifier: MIT */
/* Parses perf's records, from a ring or from a perf.data. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "model/sink.h"

/* What an event's attributes say about the shape of its records. */
struct record_format {
	uint64_t sample_type;
	uint64_t read_format;
	bool sample_id_all;
	/* A sample begins with words of fixed meaning: their bytes, and where three of them are. */
	uint8_t head, task_at, time_at, cpu_at;
	uint8_t tail; /* the bytes from the cgroup on */
};

struct record_format record_format_of(uint64_t sample_type, uint64_t read_format,
				      bool sample_id_all);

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
	const uint8_t *header = stream->at;
	size_t size;

	if (cursor_left(stream) < sizeof(struct perf_event_header))
		return false;
	size = load_u16(header + offsetof(struct perf_event_header, size));
	if (size < sizeof(struct perf_event_header) || size > cursor_left(stream))
		return false;
	record->type = load_u32(header);
	record->misc = load_u16(header + offsetof(struct perf_event_header, misc));
	record->body = (struct cursor){ header + sizeof(struct perf_event_header), header + size };
	stream->at += size;
	return true;
}

/* What is left of @body after the counter values of PERF_SAMPLE_READ. */
struct cursor record_skip_counts(struct cursor body, uint64_t format);

static inline __attribute__((always_inline)) bool
record_parse_sample(const struct record_format *format, const struct cursor *bytes,
		    struct sample *sample)
{
	struct cursor body = { bytes->at, bytes->end, bytes->failed };
	uint64_t type = format->sample_type;
	struct cursor none = cursor_over(NULL, 0);
	const uint8_t *head = cursor_bytes(&body, format->head);

	if (!head)
		return false;
	sample->pid = type & PERF_SAMPLE_TID ? load_u32(head + format->task_at) : 0;
	sample->tid =
		type & PERF_SAMPLE_TID ? load_u32(head + format->task_at + sizeof(uint32_t)) : 0;
	sample->time = type & PERF_SAMPLE_TIME ? load_u64(head + format->time_at) : 0;
	sample->cpu = type & PERF_SAMPLE_CPU ? load_u32(head + format->cpu_at) : 0;
	if (type & PERF_SAMPLE_READ)
		body = record_skip_counts(body, format->read_format);
	sample->callchain = type & PERF_SAMPLE_CALLCHAIN ?
				    cursor_array(&body, cursor_u64(&body), sizeof(uint64_t)) :
				    none;
	sample->raw = type & PERF_SAMPLE_RAW ? cursor_slice(&body, cursor_u32(&body)) : none;
	sample->cgroup = 0;
	if (type & PERF_SAMPLE_CGROUP) {
		/* Branches, registers and user stacks may lie between, so count from the end. */
		cursor_bytes(&body, cursor_left(&body) - format->tail);
		sample->cgroup = cursor_u64(&body);
	}
	return !body.failed;
}

/* The time, task and CPU that end every other record. */
void record_parse_trailer(const struct record_format *format, struct cursor body,
			  struct sample *sample);

/* Turns a record about a task or a cgroup into a note. False if it is malformed. */
bool record_to_note(const struct record_format *format, const struct record *record,
		    struct sink *sink);
