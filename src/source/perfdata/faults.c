/* SPDX-License-Identifier: MIT */
#include "source/perfdata/faults.h"

#include <inttypes.h>

#include "source/perfdata/file.h"

/* The name of the child that perf forks for its command, until the exec. */
#define COMMAND_COMM "perf-exec"

void faults_add_attribute(struct perf_faults *faults, const struct perf_attribute *attribute)
{
	faults->overwritten |= attribute->overwritten;
	faults->user_only |= attribute->user_only;
	faults->copies_stacks |= attribute->copies_stacks;
	if (!faults->fewest_ids || attribute->n_ids < faults->fewest_ids)
		faults->fewest_ids = attribute->n_ids;
}

/* perf describes its own child last, after any other perf's, and stamps what it makes up with 0. */
static void follow_command(struct perf_faults *faults, const struct record_format *format,
			   const struct record *record)
{
	struct cursor body = record->body;
	uint32_t pid = cursor_u32(&body);
	struct sample trailer;

	cursor_u32(&body);
	if (record->type == PERF_RECORD_EXIT) {
		faults->command_exited |= pid == faults->command_pid && pid == cursor_u32(&body);
	} else if (record->type == PERF_RECORD_COMM) {
		record_parse_trailer(format, record->body, &trailer);
		if (!trailer.time && g_str_equal(cursor_string(&body), COMMAND_COMM))
			faults->command_pid = pid;
	}
}

static void take_loss(struct perf_faults *faults, const struct record_format *format,
		      const struct record *record)
{
	struct cursor body = record->body;
	struct sample trailer;
	uint64_t count;

	record_parse_trailer(format, body, &trailer);
	cursor_u64(&body);
	count = cursor_u64(&body);
	faults->lost[trailer.cpu % LIMIT_CPUS] += count;
	faults->lost_announced += count;
}

void faults_add_record(struct perf_faults *faults, const struct perf_attribute *attribute,
		       const struct record *record)
{
	struct cursor body = record->body;

	switch (record->type) {
	case PERF_RECORD_LOST:
		take_loss(faults, &attribute->format, record);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		faults->lost_in_all += cursor_u64(&body);
		break;
	case PERF_RECORD_THROTTLE:
		faults->throttled |= attribute->tracepoint;
		break;
	case RECORD_FINISHED_ROUND:
		faults->has_rounds = true;
		faults->in_round = false;
		break;
	case RECORD_THREAD_MAP:
		/* A count, then pids. A host-wide recording has the one pid -1. */
		faults->some_tasks = cursor_u64(&body) && cursor_u32(&body) != UINT32_MAX;
		break;
	default:
		follow_command(faults, &attribute->format, record);
	}
}

static void report_losses(const struct perf_faults *faults, uint64_t unread, struct sink *sink)
{
	for (size_t cpu = 0; cpu < LIMIT_CPUS; cpu++)
		if (faults->lost[cpu])
			sink_note(sink,
				  NOTE(NOTE_LOSS, loss, cpu, LOSS_RING_FULL, faults->lost[cpu]));
	if (faults->lost_in_all > faults->lost_announced)
		sink_note(sink, NOTE(NOTE_LOSS, loss, LOSS_ANY_CPU, LOSS_RING_FULL,
				     faults->lost_in_all - faults->lost_announced));
	if (faults->malformed)
		sink_warn(sink, true, "the perf.data is damaged: %" PRIu64 " records are malformed",
			  faults->malformed);
	if (unread)
		sink_warn(sink, true,
			  "the perf.data is cut short or damaged: %" PRIu64
			  " bytes of it are unreadable",
			  unread);
	if (faults->throttled)
		sink_warn(sink, true,
			  "the kernel throttled perf, and dropped an unknown number of events");
}

/* Of an event that was named twice, one copy is read, so the ids must tell the copies apart. */
static bool has_unequal_copies(const struct perf_metadata *metadata)
{
	for (unsigned int i = 0; i < metadata->attributes->len; i++) {
		const struct perf_attribute *copy = metadata->attributes->pdata[i];

		if (copy->original && copy->has_samples != copy->original->has_samples)
			return true;
	}
	return false;
}

static void report_options(const struct perf_faults *faults, const struct perf_metadata *metadata,
			   struct sink *sink)
{
	cmdline_warn(&metadata->cmdline, sink);
	if (has_unequal_copies(metadata))
		sink_warn(sink, true,
			  "perf was given an event twice, and only one of the two has samples\n"
			  "Name each event once.");
	if (faults->overwritten)
		sink_warn(
			sink, true,
			"perf's --overwrite keeps only each CPU's last events, and does not count the rest\n"
			"Record without it.");
	if (faults->user_only)
		sink_warn(sink, true,
			  "perf's --all-user or :u left out the events in the kernel\n"
			  "Record without it.");
	if (faults->copies_stacks)
		sink_warn(sink, false,
			  "perf also copied the applications' stacks, which kmem does not unwind\n"
			  "perf report shows their frames, and so does kmem record --user-stacks.");
	if (faults->some_tasks)
		sink_warn(
			sink, true,
			"perf followed some tasks only, so frees by others and by RCU are missing\n"
			"Record with -a.");
	else if (faults->fewest_ids && faults->fewest_ids < metadata->cpus)
		sink_warn(sink, true,
			  "perf recorded %zu of %" PRIu64
			  " CPUs, so frees on the others are missing\n"
			  "Record with -a, or use kmem record -C.",
			  faults->fewest_ids, metadata->cpus);
}

/*
 * perf ends each pass over its rings with a mark, and its last pass comes after its command's exit.
 */
static void report_end_of_pipe(const struct perf_faults *faults,
			       const struct perf_metadata *metadata, struct sink *sink)
{
	bool follows_command =
		metadata->cmdline.has_command && faults->command_pid && !faults->some_tasks;

	if (faults->has_rounds && faults->in_round)
		sink_warn(
			sink, true,
			"the stream is cut short: it ends while perf was emptying its rings\n"
			"Record again, and end perf with Ctrl-C; or use kmem record, which survives a kill.");
	else if (follows_command && !faults->command_exited)
		sink_warn(
			sink, true,
			"the stream ends before perf's command did, so its last events are missing\n"
			"Let the command finish; or use kmem record, which survives a kill.");
	else if (!follows_command)
		sink_warn(
			sink, false,
			"a stream has no end mark: if perf was killed, it ends earlier than perf did\n"
			"Check its duration, or give perf a command to wait for, such as sleep.");
}

void faults_report(const struct perf_faults *faults, const struct perf_metadata *metadata,
		   uint64_t unread, struct sink *sink)
{
	report_losses(faults, unread, sink);
	report_options(faults, metadata, sink);
	if (metadata->pipe && !unread)
		report_end_of_pipe(faults, metadata, sink);
}
