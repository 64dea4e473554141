/* SPDX-License-Identifier: MIT */
#include "source/kernel/reader.h"

/* A line lies within one page, so it can be read if any byte of it can. */
#define LINE_BYTES 2048
#define LINE_BITS 10
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)
#define STEPS_BETWEEN_CHECKS 4096
/* A red-black tree of 2^32 nodes is no deeper. */
#define DEEPEST_TREE 64
/* The low bits of a node's pointer to its parent. */
#define TREE_COLOUR 0x3
/* An xarray's pointer to one of its own nodes has this in its low bits. */
#define XARRAY_FLAGS UINT64_C(0x3)
#define XARRAY_NODE 0x2
#define DEEPEST_XARRAY 11

struct line {
	uint64_t address; /* 0 if it holds nothing */
	uint8_t bytes[LINE_BYTES];
};

Reader *reader_new(const struct scan_target *target)
{
	Reader *reader = g_new(Reader, 1);

	*reader = (Reader){ target->memory, target->layout.members,
			    .lines = g_new0(struct line, 1 << LINE_BITS) };
	return reader;
}

void reader_free(Reader *reader)
{
	if (!reader)
		return;
	g_free(reader->lines);
	g_free(reader);
}

static struct line *line_for(const Reader *reader, uint64_t address)
{
	return &reader->lines[address / LINE_BYTES * HASH_MULTIPLIER >> (64 - LINE_BITS)];
}

bool reader_copy(Reader *reader, uint64_t address, void *into, size_t size)
{
	for (size_t done = 0, part; done < size; done += part, address += part) {
		struct line *line = line_for(reader, address);
		uint64_t start = address - address % LINE_BYTES;

		if (!is_kernel_address(address))
			return false;
		if (line->address != start)
			line->address =
				kernel_read(reader->memory, start, line->bytes, LINE_BYTES) ?
					start :
					0;
		if (!line->address)
			return false;
		part = MIN(size - done, LINE_BYTES - address % LINE_BYTES);
		memcpy((char *)into + done, line->bytes + address % LINE_BYTES, part);
	}
	return true;
}

uint64_t reader_number(Reader *reader, uint64_t address, size_t size)
{
	uint8_t bytes[sizeof(uint64_t)];

	size = MIN(size, sizeof(bytes));
	return size && reader_copy(reader, address, bytes, size) ? load_integer(bytes, size) : 0;
}

bool reader_goes_on(Reader *reader)
{
	if (++reader->steps % STEPS_BETWEEN_CHECKS == 0 && reader->goes_on && !reader->is_stopped)
		reader->is_stopped = !reader->goes_on(reader->data);
	return !reader->is_stopped;
}

bool reader_step(Reader *reader)
{
	if (!reader->steps_left)
		return false;
	reader->steps_left--;
	return reader_goes_on(reader);
}

/* The marker moves on whenever the length has doubled, so it comes to lie in any circle. */
bool chain_advance(Reader *reader, struct chain *chain, uint64_t next)
{
	if (!is_kernel_address(next) || next == chain->head || next == chain->marker ||
	    !reader_step(reader))
		return false;
	chain->link = next;
	chain->length++;
	if (!(chain->length & (chain->length - 1)))
		chain->marker = next;
	return true;
}

bool list_advance(Reader *reader, struct chain *chain)
{
	for (int attempt = 0; attempt < 2; attempt++) {
		uint64_t next = reader_pointer(reader, chain->link);

		if (!is_kernel_address(next) ||
		    reader_pointer(reader, next + sizeof(uint64_t)) == chain->link)
			return chain_advance(reader, chain, next);
		/* The two links may have been read at different times. */
		line_for(reader, chain->link)->address = 0;
		line_for(reader, next + sizeof(uint64_t))->address = 0;
	}
	return false;
}

static void visit_subtree(Reader *reader, uint64_t node, uint64_t parent, unsigned int depth,
			  node_visitor *visit, void *data)
{
	uint64_t left = FIELD(reader, node, rb_node, rb_left);
	uint64_t right = FIELD(reader, node, rb_node, rb_right);

	if (!is_kernel_address(node) || depth == DEEPEST_TREE ||
	    (reader_pointer(reader, node) & ~(uint64_t)TREE_COLOUR) != parent ||
	    !reader_step(reader))
		return;
	visit(node, data);
	visit_subtree(reader, left, node, depth + 1, visit, data);
	if (right != left)
		visit_subtree(reader, right, node, depth + 1, visit, data);
}

void reader_visit_tree(Reader *reader, uint64_t root, node_visitor *visit, void *data)
{
	visit_subtree(reader, reader_pointer(reader, root), 0, 0, visit, data);
}

struct array_visit {
	Reader *reader;
	uint64_t array;
	node_visitor *visit_entry, *visit_node;
	void *data;
};

static void visit_slot(const struct array_visit *visit, uint64_t entry, unsigned int depth)
{
	Reader *reader = visit->reader;
	struct member slots = MEMBER_OF(reader, xa_node, slots);
	uint64_t node = entry - XARRAY_NODE;

	if (!is_kernel_address(entry) || depth > DEEPEST_XARRAY || !reader_step(reader))
		return;
	if (!(entry & XARRAY_FLAGS))
		visit->visit_entry(entry, visit->data);
	if ((node & XARRAY_FLAGS) || FIELD(reader, node, xa_node, array) != visit->array)
		return;
	if (visit->visit_node)
		visit->visit_node(node, visit->data);
	for (uint32_t at = 0; at < slots.size; at += sizeof(uint64_t))
		visit_slot(visit, reader_pointer(reader, node + slots.offset + at), depth + 1);
}

void reader_visit_array(Reader *reader, uint64_t array, node_visitor *visit_entry,
			node_visitor *visit_node, void *data)
{
	visit_slot(&(struct array_visit){ reader, array, visit_entry, visit_node, data },
		   FIELD(reader, array, xarray, xa_head), 0);
}
