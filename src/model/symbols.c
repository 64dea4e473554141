/* SPDX-License-Identifier: MIT */
#include "model/symbols.h"

#include "base/error.h"

/* No function is this long: an address so far from a symbol belongs to something unlisted. */
#define MAX_FUNCTION_SIZE (256U << 10)

#define NAMES_BLOCK 65536
#define BLANKS " \t"

struct symbols {
	GStringChunk *names; /* which take half the room of the text */
	GArray *table;
};

/* "ffffffffc0401000 t name\t[module]" */
static bool parse_line(char *line, struct symbol *symbol)
{
	char *end;
	const char *address = strtok_r(line, BLANKS, &end);
	const char *type = address ? strtok_r(NULL, BLANKS, &end) : NULL;
	const char *module;

	symbol->name = type ? strtok_r(NULL, BLANKS, &end) : NULL;
	if (!symbol->name)
		return false;
	module = strtok_r(NULL, BLANKS "]", &end);
	symbol->address = g_ascii_strtoull(address, &end, 16);
	if (*end || !g_ascii_isxdigit(*address) || strlen(type) != 1)
		return false;
	symbol->code = strchr("tTwW", *type);
	symbol->module = module && *module == '[' ? module + 1 : "";
	return true;
}

/* Of several names for one address, the last in this order is used: code, with few underscores. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left;
	const struct symbol *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	if (a->code != b->code)
		return a->code - b->code;
	return (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
}

static void add_symbol(const Symbols *symbols, struct symbol symbol)
{
	symbol.name = g_string_chunk_insert(symbols->names, symbol.name);
	symbol.module =
		*symbol.module ? g_string_chunk_insert_const(symbols->names, symbol.module) : "";
	g_array_append_val(symbols->table, symbol);
}

Symbols *symbols_parse(char *text, GError **error)
{
	g_autoptr(Symbols) symbols = g_new(Symbols, 1);
	char *rest = text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0);
	bool hidden = false;
	bool has_code = false;

	symbols->names = g_string_chunk_new(NAMES_BLOCK);
	symbols->table = g_array_new(FALSE, FALSE, sizeof(struct symbol));
	for (char *line; (line = strsep(&rest, "\r\n"));) {
		struct symbol symbol;

		if (parse_line(line, &symbol)) {
			hidden |= symbol.code && !symbol.address;
			has_code |= symbol.code && symbol.address;
			if (symbol.address)
				add_symbol(symbols, symbol);
		}
	}
	g_free(text);
	if (has_code) {
		g_array_sort(symbols->table, compare_symbols);
		return g_steal_pointer(&symbols);
	}
	if (hidden)
		fail(error, "every address in it is zero\n"
			    "Reading kallsyms takes CAP_SYSLOG, and kernel.kptr_restrict below 2.");
	else
		fail(error, "it lists no functions\n"
			    "Give a plain-text copy of /proc/kallsyms, or a System.map.");
	return NULL;
}

void symbols_free(Symbols *symbols)
{
	if (!symbols)
		return;
	g_array_unref(symbols->table);
	g_string_chunk_free(symbols->names);
	g_free(symbols);
}

const struct symbol *symbols_before(const Symbols *symbols, uint64_t address)
{
	const struct symbol *table = &g_array_index(symbols->table, struct symbol, 0);
	size_t low = 0;
	size_t high = symbols->table->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &table[low - 1] : NULL;
}

const struct symbol *symbols_find(const Symbols *symbols, uint64_t address)
{
	const struct symbol *symbol = symbols_before(symbols, address);

	if (!symbol || !symbol->code || address - symbol->address > MAX_FUNCTION_SIZE ||
	    g_str_equal(symbol->name, "_etext") || g_str_equal(symbol->name, "_einittext"))
		return NULL;
	return symbol;
}

const struct symbol *symbols_all(const Symbols *symbols, size_t *count)
{
	*count = symbols->table->len;
	return &g_array_index(symbols->table, struct symbol, 0);
}

uint64_t symbols_end(const Symbols *symbols, const struct symbol *symbol)
{
	const struct symbol *end =
		&g_array_index(symbols->table, struct symbol, symbols->table->len);
	const struct symbol *next = symbol;

	while (next < end && next->address == symbol->address)
		next++;
	return next < end ? next->address : symbol->address + MAX_FUNCTION_SIZE;
}

uint64_t symbols_address_of(const Symbols *symbols, const char *name)
{
	for (unsigned int i = 0; i < symbols->table->len; i++) {
		const struct symbol *symbol = &g_array_index(symbols->table, struct symbol, i);

		if (!*symbol->module && g_str_equal(symbol->name, name))
			return symbol->address;
	}
	return 0;
}

void symbols_relocate(Symbols *symbols, uint64_t offset)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < symbols->table->len; i++) {
		struct symbol symbol = g_array_index(symbols->table, struct symbol, i);

		symbol.address += offset;
		if (!*symbol.module)
			g_array_index(symbols->table, struct symbol, kept++) = symbol;
	}
	g_array_set_size(symbols->table, kept);
	g_array_sort(symbols->table, compare_symbols);
}
