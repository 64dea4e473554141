/* SPDX-License-Identifier: MIT */
#include "parser/go_table.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define MOST_INLINED 32
#define NO_OFFSET UINT32_MAX

/* The header's words, after the one that has the magic number. The last five are offsets from it.
 */
enum header_word {
	N_FUNCTIONS = 1,
	TEXT = 3,
	NAMES,
	UNITS,
	FILES,
	VALUES,
	FUNCTIONS,
	N_HEADER_WORDS
};

/* Words of the runtime's description of the program, which begins with the header's address. */
enum {
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_DATA_1_18 = 38,
	MODULE_DATA_1_20 = 40,
};

/* The fields of a function's record, of four bytes each. Its flags and two lists follow. */
enum function_field {
	FUNCTION_ENTRY,
	FUNCTION_NAME,
	FUNCTION_FRAME_SIZES = 4,
	FUNCTION_FILES,
	FUNCTION_LINES,
	FUNCTION_N_TABLES,
	FUNCTION_UNIT,
	N_FUNCTION_FIELDS
};

#define INLINE_INDEX_TABLE 2 /* in the first list */
#define INLINE_TREE_DATA 3   /* in the second */
#define IS_OUTERMOST 0x1
#define SWITCHES_STACKS 0x2

struct go_table {
	const GArray *segments;
	uint64_t address;
	uint64_t header[N_HEADER_WORDS];
	uint64_t function_data; /* its address, or 0 */
	uint8_t instruction_bytes;
	bool is_old; /* from before Go 1.20 */
};

struct function {
	uint32_t fields[N_FUNCTION_FIELDS];
	uint8_t flags;
	uint32_t inline_index, inline_tree; /* offsets, or 0 and NO_OFFSET */
};

/* From @address to the end of its segment. */
static struct cursor at(const GoTable *table, uint64_t address)
{
	struct cursor none = cursor_over(NULL, 0);

	for (unsigned int i = 0; i < table->segments->len; i++) {
		const struct segment *segment = &g_array_index(table->segments, struct segment, i);
		struct cursor rest = segment->bytes;

		if (address - segment->address < cursor_left(&rest)) {
			cursor_bytes(&rest, address - segment->address);
			return rest;
		}
	}
	cursor_fail(&none);
	return none;
}

static struct cursor in_part(const GoTable *table, enum header_word part, uint64_t offset)
{
	return at(table, table->address + table->header[part] + offset);
}

static uint64_t word_of(struct cursor words, size_t index)
{
	cursor_array(&words, index, sizeof(uint64_t));
	return cursor_u64(&words);
}

static bool read_header(GoTable *table)
{
	struct cursor header = at(table, table->address);
	uint32_t magic = cursor_u32(&header);
	uint16_t padding = cursor_u16(&header);

	table->instruction_bytes = cursor_u8(&header);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding ||
	    cursor_u8(&header) != sizeof(uint64_t))
		return false;
	table->is_old = magic == MAGIC_1_18;
	for (size_t i = 1; i < N_HEADER_WORDS; i++)
		table->header[i] = cursor_u64(&header);
	return !header.failed && table->header[N_FUNCTIONS] < UINT32_MAX;
}

/* No symbol leads to the description, so it is known by its first two words. */
static void read_module(GoTable *table)
{
	const uint64_t start[] = { table->address, [MODULE_NAMES] =
							   table->address + table->header[NAMES] };

	for (unsigned int i = 0; i < table->segments->len; i++) {
		const struct segment *segment = &g_array_index(table->segments, struct segment, i);
		struct cursor module = segment->bytes;

		module.at = segment->is_writable ?
				    memmem(module.at, cursor_left(&module), start, sizeof(start)) :
				    NULL;
		if (!module.at)
			continue;
		table->header[TEXT] = word_of(module, MODULE_TEXT);
		table->function_data =
			word_of(module, table->is_old ? MODULE_DATA_1_18 : MODULE_DATA_1_20);
		return;
	}
}

GoTable *go_table_open(const GArray *segments, uint64_t address, uint64_t size)
{
	GoTable table = { segments, address };
	struct cursor section = at(&table, address);

	size = MIN(size, cursor_left(&section));
	for (; table.address - address < size; table.address += sizeof(uint64_t)) {
		if (read_header(&table)) {
			read_module(&table);
			return g_memdup2(&table, sizeof(table));
		}
	}
	return NULL;
}

void go_table_free(GoTable *table)
{
	g_free(table);
}

static uint32_t item_of(struct cursor list, size_t index, uint32_t otherwise)
{
	uint32_t item;

	cursor_array(&list, index, sizeof(item));
	item = cursor_u32(&list);
	return list.failed ? otherwise : item;
}

static bool read_function(const GoTable *table, uint32_t offset, struct function *function)
{
	struct cursor record = in_part(table, FUNCTIONS, offset);
	struct cursor tables;
	uint8_t n_data;

	for (size_t i = 0; i < N_FUNCTION_FIELDS; i++)
		function->fields[i] = cursor_u32(&record);
	/* Go 1.20 added the number of the function's first line. */
	cursor_bytes(&record, table->is_old ? 1 : sizeof(uint32_t) + 1);
	function->flags = (uint8_t)cursor_u16(&record);
	n_data = cursor_u8(&record);
	tables = cursor_array(&record, function->fields[FUNCTION_N_TABLES], sizeof(uint32_t));
	function->inline_index = item_of(tables, INLINE_INDEX_TABLE, 0);
	function->inline_tree = item_of(cursor_array(&record, n_data, sizeof(uint32_t)),
					INLINE_TREE_DATA, NO_OFFSET);
	return !record.failed;
}

/* The index has a pair for each function: where its code begins, and where its record is. */
static bool find_function(const GoTable *table, uint64_t code, struct function *function)
{
	struct cursor index = in_part(table, FUNCTIONS, 0);
	size_t low = 0, high = table->header[N_FUNCTIONS];

	if (code < item_of(index, 0, UINT32_MAX) || code >= item_of(index, 2 * high, 0))
		return false;
	while (low + 1 < high) {
		size_t middle = low + (high - low) / 2;

		if (item_of(index, 2 * middle, UINT32_MAX) <= code)
			low = middle;
		else
			high = middle;
	}
	return read_function(table, item_of(index, 2 * low + 1, NO_OFFSET), function);
}

/*
 * A table of values has pairs of a change, with its sign in the lowest bit, and the length of the
 * code for which the value then holds. Returns the value @distance bytes into the function, or -1.
 */
static int32_t value_at(const GoTable *table, uint32_t offset, uint64_t distance)
{
	struct cursor pairs = in_part(table, VALUES, offset);
	uint32_t value = UINT32_MAX;
	uint64_t end = 0;

	while (offset && !pairs.failed) {
		uint32_t change = cursor_varint(&pairs);

		if (!change && end)
			break;
		value += change >> 1 ^ (0U - (change & 1));
		end += cursor_varint(&pairs) * table->instruction_bytes;
		if (distance < end)
			return (int32_t)value;
	}
	return -1;
}

/* "" unless a name begins there. */
static const char *name_at(const GoTable *table, uint32_t offset)
{
	struct cursor name = in_part(table, NAMES, offset - (offset > 0));

	return offset && cursor_u8(&name) ? "" : cursor_string(&name);
}

static struct source_line line_at(const GoTable *table, const struct function *function,
				  uint64_t distance, const char *name)
{
	uint32_t file = value_at(table, function->fields[FUNCTION_FILES], distance);
	uint64_t index = (uint64_t)function->fields[FUNCTION_UNIT] + file;
	struct cursor path =
		in_part(table, FILES, item_of(in_part(table, UNITS, 0), index, NO_OFFSET));
	int32_t line = value_at(table, function->fields[FUNCTION_LINES], distance);

	return (struct source_line){ name, cursor_string(&path), MAX(line, 0) };
}

/* Gives the name of an inlined function, and moves @distance to its call. "" if that fails. */
static const char *follow_inlined(const GoTable *table, const struct function *function,
				  uint32_t index, uint64_t *distance)
{
	size_t size = (table->is_old ? 5 : 4) * sizeof(uint32_t);
	size_t name_field = table->is_old ? 3 : 1;
	struct cursor call =
		at(table, table->function_data + function->inline_tree + (uint64_t)index * size);

	if (!table->function_data || function->inline_tree == NO_OFFSET)
		return "";
	*distance = item_of(call, name_field + 1, 0);
	return name_at(table, item_of(call, name_field, NO_OFFSET));
}

static GArray *find_lines(const GoTable *table, const struct function *function, uint64_t distance)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct source_line));
	struct source_line place;
	int32_t index;

	while ((index = value_at(table, function->inline_index, distance)) >= 0) {
		place = line_at(table, function, distance, NULL);
		place.function = follow_inlined(table, function, index, &distance);
		/* The line would be another function's, so the function's first stands for it. */
		if (!*place.function || lines->len == MOST_INLINED) {
			g_array_set_size(lines, 0);
			distance = 0;
			break;
		}
		g_array_append_val(lines, place);
	}
	place = line_at(table, function, distance, name_at(table, function->fields[FUNCTION_NAME]));
	return g_array_append_val(lines, place);
}

/* x86-64's call pushes the return address. On arm64, a function stores it at its frame's bottom. */
static struct unwind_rule rule_for(const GoTable *table, const struct function *function,
				   uint64_t distance)
{
	int32_t size = value_at(table, function->fields[FUNCTION_FRAME_SIZES], distance);

	if (size < 0 || size > INT32_MAX / 2 ||
	    (function->flags & (IS_OUTERMOST | SWITCHES_STACKS)))
		return (struct unwind_rule){ UNWIND_STOP };
	if (table->instruction_bytes == 1)
		return (struct unwind_rule){ UNWIND_FROM_SP, size + 8, -8 };
	return (struct unwind_rule){ UNWIND_FROM_SP, size, -size };
}

GArray *go_table_find(const GoTable *table, uint64_t address, struct unwind_rule *rule)
{
	uint64_t code = address - table->header[TEXT];
	struct function function;

	if (!table->header[TEXT] || !find_function(table, code, &function))
		return NULL;
	*rule = rule_for(table, &function, code - function.fields[FUNCTION_ENTRY]);
	return find_lines(table, &function, code - function.fields[FUNCTION_ENTRY]);
}
