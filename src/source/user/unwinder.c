/* SPDX-License-Identifier: MIT */
#include "source/user/unwinder.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "host/access.h"
#include "host/files.h"
#include "model/catalog.h"
#include "parser/serve.h"
#include "source/perf/rings.h"
#include "source/user/code_cache.h"
#include "source/user/rule_book.h"

#define TIDY_INTERVAL SECOND
/* What is in use is asked about at least once in RULE_SECONDS. */
#define IDLE_TIME (3 * RULE_SECONDS * SECOND)
#define LAST_WAIT (8 * SECOND)

struct unwinder {
	struct sink dropped; /* for the rings' own notes: kmem makes up for what they lose */
	struct stack_copies *copies;
	struct sink *sink;
	struct record_format format;
	struct rings *rings;
	uint64_t perf_bytes;
	Mappings *mappings;
	struct code_cache *codes;
	struct rule_book *rules;
	uint64_t last_drain, last_tidy;
	uint64_t caught_up; /* no copy from before this time is still waiting */
	uint64_t deadline;  /* 0 until it is told to finish */
	int finish_fd;
	GThread *thread;
};

bool unwinder_check(GError **error)
{
	return parser_is_built(error) &&
	       (access_has_capability(CAP_SYS_PTRACE) ||
		fail(error, "--user-stacks needs to open the files of other processes\n%s",
		     access_remedy("CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH")));
}

static void take_record(void *data, unsigned int cpu, const struct record *record)
{
	const struct unwinder *unwinder = data;
	uint32_t pid;
	const struct mapping *mapping =
		mappings_add_record(unwinder->mappings, &unwinder->format, record, &pid);

	if (mapping)
		rule_book_withdraw(unwinder->rules, pid, mapping->start, mapping->end);
}

static void take_gap(void *data, unsigned int cpu, uint64_t start, uint64_t stop)
{
	mappings_forget(((struct unwinder *)data)->mappings, UINT64_MAX, UINT64_MAX);
}

/* A history with a record missing would mislead, so after a loss /proc is asked again. */
static void drain_records(struct unwinder *unwinder)
{
	unwinder->last_drain = host_now();
	rings_drain(unwinder->rings);
	if (rings_report_loss(unwinder->rings))
		mappings_forget(unwinder->mappings, UINT64_MAX, UINT64_MAX);
}

/* The records are read after the listing, to learn of an exec that came before it. */
static bool list_process(struct unwinder *unwinder, struct moment moment)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/maps", moment.pid);
	g_auto(GStrv) lines = host_read_lines(path);

	drain_records(unwinder);
	return mappings_add_listing(unwinder->mappings, moment, lines);
}

static const struct mapping *find_mapping(struct unwinder *unwinder, struct moment moment,
					  uint64_t address)
{
	struct moment unknown;
	const struct mapping *mapping =
		mappings_find(unwinder->mappings, moment, address, &unknown);

	if (!unknown.pid || !(list_process(unwinder, moment) ||
			      (unknown.pid != moment.pid && list_process(unwinder, unknown))))
		return mapping;
	return mappings_find(unwinder->mappings, moment, address, &unknown);
}

static struct frame_rule learn_rule(struct unwinder *unwinder, const struct stack_copy *copy,
				    uint64_t address)
{
	struct moment then = { copy->pid, copy->time }, unknown;
	const struct mapping *mapping = find_mapping(unwinder, then, address);
	struct moment now = { copy->pid, unwinder->last_drain };
	struct frame_rule rule = rule_book_define(
		unwinder->rules,
		mapping ? code_cache_find(unwinder->codes, copy, mapping, address) : NULL);

	/* The process may have other code there by now. */
	if (mappings_find(unwinder->mappings, now, address, &unknown) == mapping)
		rule_book_add(unwinder->rules, copy->pid, (struct rule_key){ copy->image, address },
			      rule);
	return rule;
}

static __u64 read_copy(const void *stack, __u64 address)
{
	const struct stack_copy *copy = stack;
	struct cursor bytes = cursor_over(copy->bytes, copy->size);

	cursor_bytes(&bytes, address - copy->registers.sp);
	return cursor_u64(&bytes);
}

static bool is_past_deadline(const struct unwinder *unwinder)
{
	uint64_t deadline = __atomic_load_n(&unwinder->deadline, __ATOMIC_RELAXED);

	return deadline && host_now() > deadline;
}

static void tidy_if_due(struct unwinder *unwinder)
{
	uint64_t now = host_now();
	uint64_t idle = now - MIN(now, IDLE_TIME);

	if (now - unwinder->last_tidy < TIDY_INTERVAL)
		return;
	/* A child that has not called exec still needs its parent's history for a moment. */
	mappings_forget(unwinder->mappings, MIN(unwinder->caught_up, unwinder->last_tidy), idle);
	code_cache_forget(unwinder->codes, idle);
	rule_book_forget(unwinder->rules, idle);
	unwinder->last_tidy = now;
}

static bool unwind(const struct stack_copy *copy, void *data)
{
	struct unwinder *unwinder = data;
	struct user_registers registers = copy->registers;
	uint64_t frames[MAX_USER_FRAMES];
	size_t depth = 0;

	if (copy->time >= unwinder->last_drain)
		drain_records(unwinder);
	while (depth < MAX_USER_FRAMES && !is_past_deadline(unwinder)) {
		struct frame_rule rule = learn_rule(unwinder, copy, registers.code);

		if (!rule.frame)
			break;
		frames[depth++] = rule.frame;
		if (!unwind_step(&rule.unwind, &registers, read_copy, copy))
			break;
	}
	sink_note(unwinder->sink, NOTE(NOTE_COPY_UNWOUND, stack, copy->ticket, depth, frames));
	unwinder->caught_up = copy->time - MIN(copy->time, TIDY_INTERVAL);
	tidy_if_due(unwinder);
	return !is_past_deadline(unwinder);
}

static void *run(void *data)
{
	struct unwinder *unwinder = data;
	struct pollfd fds[] = { { .fd = unwinder->finish_fd, .events = POLLIN },
				{ .fd = unwinder->copies->fd, .events = POLLIN },
				{ .fd = rings_fd(unwinder->rings), .events = POLLIN } };

	unwinder->copies->hide_children(unwinder->copies);
	while (!fds[0].revents) {
		uint64_t now;

		poll(fds, G_N_ELEMENTS(fds), TIDY_INTERVAL / MILLISECOND);
		now = host_now();
		drain_records(unwinder);
		unwinder->copies->take(unwinder->copies, unwind, unwinder);
		unwinder->caught_up = now;
		tidy_if_due(unwinder);
	}
	return NULL;
}

static void drop_note(struct sink *sink, const struct note *note)
{
}

/* Each record wakes the thread, so that the rules for code that is replaced go at once. */
static struct rings *open_rings(struct unwinder *unwinder, const struct source_request *request,
				GError **error)
{
	g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct ring_event));
	const struct ring_event event = {
		.attr = { .type = PERF_TYPE_SOFTWARE,
			  .config = PERF_COUNT_SW_DUMMY,
			  .mmap = 1,
			  .mmap2 = 1,
			  .build_id = 1,
			  .task = 1,
			  .comm = 1,
			  .watermark = 1,
			  .wakeup_watermark = 1 },
		.name = "the events of mapped code",
	};

	g_array_append_val(events, event);
	return rings_open(&(struct rings_request){ .events = events,
						   .sample_type = unwinder->format.sample_type,
						   .n_cpus = request->n_cpus,
						   .bytes = request->budget.side_band_bytes,
						   .may_shrink = true,
						   .cause = LOSS_SIDE_BAND,
						   .sink = &unwinder->dropped,
						   .record = take_record,
						   .gap = take_gap,
						   .data = unwinder },
			  error);
}

struct unwinder *unwinder_new(struct stack_copies *copies, const struct source_request *request,
			      struct sink *sink, GError **error)
{
	struct unwinder *unwinder = g_new(struct unwinder, 1);

	*unwinder = (struct unwinder){
		.dropped.note = drop_note,
		.copies = copies,
		.sink = sink,
		.format = record_format_of(PERF_SAMPLE_TID | PERF_SAMPLE_TIME, 0, true),
		.mappings = mappings_new(),
		.codes = code_cache_new(request->budget.parser_bytes),
		.rules = rule_book_new(copies, sink),
		.finish_fd = eventfd(0, EFD_CLOEXEC),
	};
	unwinder->rings = open_rings(unwinder, request, error);
	if (!unwinder->rings) {
		unwinder_free(unwinder);
		return NULL;
	}
	unwinder->perf_bytes = rings_bytes(unwinder->rings);
	rings_enable(unwinder->rings, true);
	unwinder->thread = g_thread_new("kmem-unwind", run, unwinder);
	return unwinder;
}

uint64_t unwinder_perf_bytes(const struct unwinder *unwinder)
{
	return unwinder->perf_bytes;
}

void unwinder_finish(struct unwinder *unwinder)
{
	if (!unwinder->thread)
		return;
	__atomic_store_n(&unwinder->deadline, host_now() + LAST_WAIT, __ATOMIC_RELAXED);
	eventfd_write(unwinder->finish_fd, 1);
	g_thread_join(g_steal_pointer(&unwinder->thread));
}

void unwinder_free(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	unwinder_finish(unwinder);
	rings_free(unwinder->rings);
	rule_book_free(unwinder->rules);
	code_cache_free(unwinder->codes);
	mappings_free(unwinder->mappings);
	unwinder->copies->free(unwinder->copies);
	close(unwinder->finish_fd);
	g_free(unwinder);
}
