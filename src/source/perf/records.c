/* SPDX-License-Identifier: MIT */
#include "source/perf/records.h"

#include "source/perf/compat.h"

static size_t words(uint64_t flags, uint64_t wanted)
{
	size_t count = 0;

	for (flags &= wanted; flags; flags &= flags - 1)
		count++;
	return count * sizeof(uint64_t);
}

struct record_format record_format_of(uint64_t sample_type, uint64_t read_format,
				      bool sample_id_all)
{
	struct record_format format = { sample_type, read_format, sample_id_all };

	format.task_at = words(sample_type, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP);
	format.time_at = format.task_at + words(sample_type, PERF_SAMPLE_TID);
	format.cpu_at =
		format.time_at + words(sample_type, PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
							    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
	format.head = format.cpu_at + words(sample_type, PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD);
	format.tail = words(sample_type, PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
						 PERF_SAMPLE_CODE_PAGE_SIZE);
	return format;
}

struct cursor record_skip_counts(struct cursor body, uint64_t format)
{
	uint64_t members = format & PERF_FORMAT_GROUP ? cursor_u64(&body) : 1;

	cursor_bytes(&body, words(format,
				  PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	cursor_array(&body, members,
		     sizeof(uint64_t) + words(format, PERF_FORMAT_ID | FORMAT_LOST));
	return body;
}

void record_parse_trailer(const struct record_format *format, struct cursor body,
			  struct sample *sample)
{
	const struct record_format trailer = record_format_of(
		format->sample_type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				       PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU),
		0, false);

	cursor_bytes(&body,
		     cursor_left(&body) - words(format->sample_type,
						trailer.sample_type | PERF_SAMPLE_IDENTIFIER));
	if (!format->sample_id_all || !record_parse_sample(&trailer, &body, sample))
		*sample = (struct sample){ 0 };
}

static void parse_namespaces(struct cursor *body, struct note *note, uint64_t inodes[N_NAMESPACES])
{
	uint64_t count = cursor_u64(body);

	note->task.n_namespaces = MIN(count, N_NAMESPACES);
	note->task.namespaces = inodes;
	for (size_t i = 0; i < note->task.n_namespaces; i++) {
		uint64_t device = cursor_u64(body);

		inodes[i] = cursor_u64(body);
		note->task.ns_device = device ? device : note->task.ns_device;
	}
}

bool record_to_note(const struct record_format *format, const struct record *record,
		    struct sink *sink)
{
	uint64_t inodes[N_NAMESPACES];
	struct cursor body = record->body;
	struct note note = { 0 };
	struct sample trailer;

	record_parse_trailer(format, body, &trailer);
	note.task.time = trailer.time;
	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		note.type = record->type == PERF_RECORD_FORK ? NOTE_FORK : NOTE_EXIT;
		note.task.pid = cursor_u32(&body);
		cursor_u32(&body);
		note.task.tid = cursor_u32(&body);
		note.task.parent_tid = cursor_u32(&body);
		/* perf makes up a fork for each task that it finds running, and stamps it 0. */
		if (!note.task.time)
			return !body.failed;
		break;
	case PERF_RECORD_COMM:
	case PERF_RECORD_NAMESPACES:
		note.type = record->type == PERF_RECORD_COMM ? NOTE_COMM : NOTE_NAMESPACES;
		note.task.pid = cursor_u32(&body);
		note.task.tid = cursor_u32(&body);
		if (note.type == NOTE_COMM)
			note.task.comm = cursor_string(&body);
		else
			parse_namespaces(&body, &note, inodes);
		break;
	case PERF_RECORD_CGROUP:
		note.type = NOTE_CGROUP;
		note.cgroup.key = CGROUP_KEY_ID(cursor_u64(&body));
		note.cgroup.time = trailer.time;
		note.cgroup.path = cursor_string(&body);
		break;
	default:
		return true;
	}
	if (!body.failed)
		sink_note(sink, &note);
	return !body.failed;
}
