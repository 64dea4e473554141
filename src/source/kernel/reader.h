/* SPDX-License-Identifier: MIT */
/*
 * Follows pointers through the kernel's structures, while the kernel goes on changing them.
 *
 * Whatever cannot be read is 0, so that reads can be chained. Each list and tree ends where a back
 * pointer does not fit, where it runs in a circle, or where the reader's steps are used up. Objects
 * that are read together mostly lie together, so the reader keeps what lay around each.
 */
#pragma once

#include "source/kernel/target.h"

typedef struct reader {
	struct kernel_memory *memory;
	const struct member *members;
	uint64_t steps_left; /* for lists and trees. The caller refills it. */
	/* Optional. It is called now and then, and returns false to end all walks for good. */
	bool (*goes_on)(void *data);
	void *data;
	bool is_stopped;
	/* Private. */
	struct line *lines;
	unsigned int steps;
} Reader;

Reader *reader_new(const struct scan_target *target);
void reader_free(Reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reader, reader_free)

bool reader_copy(Reader *reader, uint64_t address, void *into, size_t size);

/* Of @size bytes, of which it reads at most 8. */
uint64_t reader_number(Reader *reader, uint64_t address, size_t size);

static inline uint64_t reader_pointer(Reader *reader, uint64_t address)
{
	return reader_number(reader, address, sizeof(uint64_t));
}

/* Counts one turn of a loop whose length is known. False once the walk is to end. */
bool reader_goes_on(Reader *reader);

/* The same for a loop whose end is not known, which also uses up a step. */
bool reader_step(Reader *reader);

/* These name a member as in FIELD(reader, task, task_struct, mm). */
#define MEMBER_OF(reader, type, name) ((reader)->members[MEMBER_ID(type, name)])
#define HAS(reader, type, name) (MEMBER_OF(reader, type, name).exists)
/* The address of the member in @object, and that of the object around the member at @place. */
#define PLACE(reader, object, type, name) member_place(object, MEMBER_OF(reader, type, name))
#define AROUND(reader, place, type, name) ((place)-MEMBER_OF(reader, type, name).offset)
#define FIELD(reader, object, type, name) \
	reader_number(reader, PLACE(reader, object, type, name), MEMBER_OF(reader, type, name).size)

static inline uint64_t member_place(uint64_t object, struct member member)
{
	return member.exists && is_kernel_address(object) ? object + member.offset : 0;
}

/* Where a walk along links has come to. Each link begins with the pointer to the next. */
struct chain {
	uint64_t link;
	uint64_t head;
	uint64_t marker; /* a link that was passed; meeting it again shows a circle */
	uint64_t length;
};

/* Goes on to @next. False at the end. */
bool chain_advance(Reader *reader, struct chain *chain, uint64_t next);

/* The same along a list_head, an hlist or a queue of packets, whose links also point back. */
bool list_advance(Reader *reader, struct chain *chain);

#define FOR_EACH_LINK(reader, each, head) \
	for (struct chain each = { head, head }; list_advance(reader, &(each));)

/* For objects that point to the next with the member @name. */
#define FOR_EACH_IN_CHAIN(reader, each, first, type, name) \
	for (struct chain each = { 0 };                    \
	     chain_advance(reader, &(each),                \
			   (each).length ? FIELD(reader, (each).link, type, name) : (first));)

typedef void node_visitor(uint64_t node, void *data);

/* Visits each node of the red-black tree whose rb_root lies at @root. */
void reader_visit_tree(Reader *reader, uint64_t root, node_visitor *visit, void *data);

/* Visits each entry of the struct xarray at @array, and each of its own nodes with @visit_node. */
void reader_visit_array(Reader *reader, uint64_t array, node_visitor *visit_entry,
			node_visitor *visit_node, void *data);
