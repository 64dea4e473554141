/* SPDX-License-Identifier: MIT */
#include "source/user/tickets.h"

#include "model/catalog.h"
#include "source/user/stack_copy.h"

#define COPIES_PER_GENERATION 8192

struct tickets {
	struct sink sink;
	GHashTable *waiting; /* the notes of stacks, by id */
	/* The notes of unwound copies, by ticket. When the young table is full, the old one goes.
	 */
	GHashTable *young, *old;
};

static GHashTable *table_of_notes(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

/* 0 if it has none. */
static uint64_t ticket_of(const struct note *stack)
{
	uint64_t last = stack->stack.depth ? stack->stack.frames[stack->stack.depth - 1] : 0;

	return last >> 56 == TICKET_TAG ? last : 0;
}

/* @copy may be NULL. */
static void define(const struct tickets *tickets, const struct note *stack, const struct note *copy)
{
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	g_array_append_vals(frames, stack->stack.frames, stack->stack.depth - 1);
	if (copy)
		g_array_append_vals(frames, copy->stack.frames, copy->stack.depth);
	sink_note(tickets->sink.next,
		  NOTE(NOTE_STACK, stack, stack->stack.id, frames->len, (uint64_t *)frames->data));
}

static void take_stack(const struct tickets *tickets, const struct note *stack)
{
	const struct note *copy = g_hash_table_lookup(tickets->young, KEY(ticket_of(stack)));

	if (!copy)
		copy = g_hash_table_lookup(tickets->old, KEY(ticket_of(stack)));
	if (!copy)
		g_hash_table_insert(tickets->waiting, KEY(stack->stack.id), note_copy(stack));
	define(tickets, stack, copy);
}

static void take_copy(struct tickets *tickets, const struct note *copy)
{
	const struct note *stack;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, tickets->waiting);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&stack)) {
		if (ticket_of(stack) == copy->stack.id) {
			define(tickets, stack, copy);
			g_hash_table_iter_remove(&iter);
		}
	}
	if (g_hash_table_size(tickets->young) == COPIES_PER_GENERATION) {
		g_hash_table_unref(tickets->old);
		tickets->old = tickets->young;
		tickets->young = table_of_notes();
	}
	g_hash_table_insert(tickets->young, KEY(copy->stack.id), note_copy(copy));
}

static void take_note(struct sink *sink, const struct note *note)
{
	struct tickets *tickets = (struct tickets *)sink;

	if (note->type == NOTE_STACK_UNUSED)
		g_hash_table_remove(tickets->waiting, KEY(note->stack_unused.id));
	if (note->type == NOTE_COPY_UNWOUND)
		take_copy(tickets, note);
	else if (note->type == NOTE_STACK && ticket_of(note))
		take_stack(tickets, note);
	else
		sink_note(sink->next, note);
}

static void free_stage(struct sink *sink)
{
	struct tickets *tickets = (struct tickets *)sink;

	g_hash_table_unref(tickets->waiting);
	g_hash_table_unref(tickets->young);
	g_hash_table_unref(tickets->old);
	g_free(tickets);
}

struct sink *tickets_new(struct sink *next)
{
	struct tickets *tickets = g_new(struct tickets, 1);

	*tickets = (struct tickets){ { take_note, .next = next, .free = free_stage },
				     table_of_notes(),
				     table_of_notes(),
				     table_of_notes() };
	return &tickets->sink;
}
