/* SPDX-License-Identifier: MIT */
#include "source/user/rule_book.h"

#include "host/files.h"
#include "model/catalog.h"

/* Past this many frames, stacks end at a new one until some have expired. */
#define MOST_FRAMES 32768

/* The rules of one process. */
struct process_rules {
	uint64_t image;
	GHashTable *frames; /* by address; the value is the rule's frame */
	uint64_t last_use;
};

struct rule_book {
	struct stack_copies *copies;
	struct sink *sink;
	GHashTable *processes; /* by pid */
	unsigned int n_rules;
	GHashTable *frames; /* from each that is defined to the time of its last use */
};

static void rules_free(void *process)
{
	g_hash_table_unref(((struct process_rules *)process)->frames);
	g_free(process);
}

struct rule_book *rule_book_new(struct stack_copies *copies, struct sink *sink)
{
	struct rule_book *book = g_new(struct rule_book, 1);

	*book = (struct rule_book){ copies, sink,
				    g_hash_table_new_full(NULL, NULL, NULL, rules_free),
				    .frames = g_hash_table_new(NULL, NULL) };
	return book;
}

void rule_book_free(struct rule_book *book)
{
	if (!book)
		return;
	g_hash_table_unref(book->processes);
	g_hash_table_unref(book->frames);
	g_free(book);
}

static void withdraw(struct rule_book *book, const struct process_rules *process, uint64_t start,
		     uint64_t end)
{
	GHashTableIter iter;
	void *address;

	g_hash_table_iter_init(&iter, process->frames);
	while (g_hash_table_iter_next(&iter, &address, NULL)) {
		const struct rule_key key = { process->image, GPOINTER_TO_SIZE(address) };

		if (key.code < start || key.code >= end)
			continue;
		book->copies->set_rule(book->copies, &key, NULL);
		g_hash_table_iter_remove(&iter);
		book->n_rules--;
	}
}

static void forget_processes(struct rule_book *book, uint64_t time)
{
	GHashTableIter iter;
	struct process_rules *process;

	g_hash_table_iter_init(&iter, book->processes);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&process)) {
		if (process->last_use < time) {
			withdraw(book, process, 0, UINT64_MAX);
			g_hash_table_iter_remove(&iter);
		}
	}
}

/* When BPF's map is full, all start anew. Most of its rules are then of processes that have ended.
 */
static struct process_rules *rules_of(struct rule_book *book, uint32_t pid, uint64_t image)
{
	struct process_rules *process;

	if (book->n_rules >= MAX_USER_RULES)
		forget_processes(book, UINT64_MAX);
	process = g_hash_table_lookup(book->processes, KEY(pid));
	if (!process) {
		process = g_new0(struct process_rules, 1);
		process->frames = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(book->processes, KEY(pid), process);
	}
	if (process->image != image)
		withdraw(book, process, 0, UINT64_MAX);
	process->image = image;
	process->last_use = host_now();
	return process;
}

struct frame_rule rule_book_define(struct rule_book *book, const struct code *code)
{
	uint64_t frame = code ? code->symbol->symbol.address : 0;

	if (!code)
		return (struct frame_rule){ 0 };
	if (!g_hash_table_contains(book->frames, KEY(frame))) {
		if (g_hash_table_size(book->frames) >= MOST_FRAMES)
			return (struct frame_rule){ 0 };
		sink_note(book->sink, code->symbol);
	}
	g_hash_table_insert(book->frames, KEY(frame), KEY(host_now()));
	return (struct frame_rule){ frame, code->rule };
}

void rule_book_add(struct rule_book *book, uint32_t pid, struct rule_key key,
		   struct frame_rule rule)
{
	const struct process_rules *process = rules_of(book, pid, key.image);
	void *known;

	if (g_hash_table_lookup_extended(process->frames, KEY(key.code), NULL, &known) &&
	    known == KEY(rule.frame))
		return;
	book->n_rules += g_hash_table_insert(process->frames, KEY(key.code), KEY(rule.frame));
	book->copies->set_rule(book->copies, &key, &rule);
}

void rule_book_withdraw(struct rule_book *book, uint32_t pid, uint64_t start, uint64_t end)
{
	const struct process_rules *process = g_hash_table_lookup(book->processes, KEY(pid));

	if (process)
		withdraw(book, process, start, end);
}

void rule_book_forget(struct rule_book *book, uint64_t time)
{
	GHashTableIter iter;
	void *frame, *last_use;

	forget_processes(book, time);
	g_hash_table_iter_init(&iter, book->frames);
	while (g_hash_table_iter_next(&iter, &frame, &last_use)) {
		if (GPOINTER_TO_SIZE(last_use) >= time)
			continue;
		sink_note(book->sink,
			  NOTE(NOTE_FRAME_UNUSED, frame_unused, GPOINTER_TO_SIZE(frame)));
		g_hash_table_iter_remove(&iter);
	}
}
