/* SPDX-License-Identifier: MIT */
#include "source/symbolizer.h"

#include "host/symbols/binaries.h"
#include "host/symbols/kallsyms.h"
#include "model/user_frame.h"

/* BPF programs bring new addresses for ever. Starting again only repeats some definitions. */
#define MAX_SEEN_LIVE 32768

struct symbolizer {
	struct sink sink;
	Symbols *symbols;
	GHashTable *seen;
	/* For the running kernel only. */
	bool is_live;
	char *module_state;
	uint64_t text_start;
	uint64_t text_end;
	bool modules_checked; /* in this round */
};

static void follow_modules(struct symbolizer *symbolizer)
{
	g_autofree char *state = kallsyms_module_state();
	Symbols *symbols;

	symbolizer->modules_checked = true;
	if (g_str_equal(state, symbolizer->module_state))
		return;
	symbols = kallsyms_load(KALLSYMS_PATH, NULL);
	if (!symbols)
		return;
	symbols_free(symbolizer->symbols);
	symbolizer->symbols = symbols;
	g_free(symbolizer->module_state);
	symbolizer->module_state = g_steal_pointer(&state);
	binaries_note(symbolizer->text_start, symbolizer->sink.next);
}

/* The last function of a module ends with the module's code, which kallsyms does not mark. */
static uint64_t size_of(const Symbols *symbols, const struct symbol *symbol)
{
	uint64_t end = symbols_end(symbols, symbol);
	const struct symbol *next = symbols_find(symbols, end);

	return next && next->address == end && g_str_equal(next->module, symbol->module) ?
		       end - symbol->address :
		       0;
}

static bool define_symbol(const struct symbolizer *symbolizer, uint64_t address)
{
	/* It is a return address, and the call may have been its function's last instruction. */
	const struct symbol *symbol = symbols_find(symbolizer->symbols, address - 1);

	if (symbol)
		sink_note(symbolizer->sink.next,
			  NOTE(NOTE_SYMBOL, symbol, address, address - symbol->address,
			       symbol->name, symbol->module, size_of(symbolizer->symbols, symbol)));
	return symbol;
}

static void see(struct symbolizer *symbolizer, uint64_t address)
{
	if (!address || !g_hash_table_add(symbolizer->seen, GSIZE_TO_POINTER(address)) ||
	    !symbolizer->symbols)
		return;
	if (symbolizer->module_state && !symbolizer->modules_checked &&
	    (address < symbolizer->text_start || address > symbolizer->text_end))
		follow_modules(symbolizer);
	define_symbol(symbolizer, address);
}

static void take_note(struct sink *sink, const struct note *note)
{
	struct symbolizer *symbolizer = (struct symbolizer *)sink;
	size_t depth = note->type == NOTE_STACK ? stack_kernel_depth(note) : 0;

	for (size_t i = 0; i < depth; i++)
		see(symbolizer, note->stack.frames[i]);
	sink_note(sink->next, note);
}

static void take_batch(struct sink *sink, struct batch *batch)
{
	struct symbolizer *symbolizer = (struct symbolizer *)sink;

	for (uint32_t i = 0; i < batch->n_shapes; i++)
		see(symbolizer, batch->shapes[i].site);
	sink_batch(sink->next, batch);
}

static void take_watermark(struct sink *sink, uint64_t time)
{
	struct symbolizer *symbolizer = (struct symbolizer *)sink;

	symbolizer->modules_checked = false;
	if (symbolizer->is_live && g_hash_table_size(symbolizer->seen) > MAX_SEEN_LIVE)
		g_hash_table_remove_all(symbolizer->seen);
	sink_watermark(sink->next, time);
}

static void free_stage(struct sink *sink)
{
	struct symbolizer *symbolizer = (struct symbolizer *)sink;

	symbols_free(symbolizer->symbols);
	g_hash_table_unref(symbolizer->seen);
	g_free(symbolizer->module_state);
	g_free(symbolizer);
}

struct sink *symbolizer_new(Symbols *symbols, bool follow_modules, struct sink *next)
{
	struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);

	symbolizer->sink =
		(struct sink){ take_note, take_batch, take_watermark, next, .free = free_stage };
	symbolizer->is_live = follow_modules;
	symbolizer->symbols = symbols;
	symbolizer->seen = g_hash_table_new(NULL, NULL);
	if (follow_modules && symbols) {
		symbolizer->module_state = kallsyms_module_state();
		symbolizer->text_start = symbols_address_of(symbols, "_stext");
		symbolizer->text_end = symbols_address_of(symbols, "_etext");
		binaries_note(symbolizer->text_start, next);
	}
	return &symbolizer->sink;
}

unsigned int symbolizer_provide(struct sink *sink, Symbols *symbols)
{
	struct symbolizer *symbolizer = (struct symbolizer *)sink;
	unsigned int unnamed = 0;
	GHashTableIter iter;
	void *address;

	symbols_free(symbolizer->symbols);
	symbolizer->symbols = symbols;
	g_hash_table_iter_init(&iter, symbolizer->seen);
	while (g_hash_table_iter_next(&iter, &address, NULL))
		unnamed += !define_symbol(symbolizer, GPOINTER_TO_SIZE(address));
	return unnamed;
}
