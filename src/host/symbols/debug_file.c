/* SPDX-License-Identifier: MIT */
/*
 * Code is found by its function's name and the offset in it, which works alike for the kernel and
 * for a module, whose sections are loaded apart. Static functions can share a name. Among those,
 * the one is taken that has moved as far from the file's address as its unique neighbours have.
 */
#include "host/symbols/debug_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "host/symbols/dwarf_lines.h"

/* With fewer functions than this, another build might fit by chance. */
#define FEWEST_TO_FIT 8

/* What these headers inline is the allocator's, and not its caller's. */
static const char *const allocator_headers[] = {
	"*include/linux/slab.h",
	"*include/linux/gfp.h",
	"*include/linux/percpu.h",
	"*include/linux/vmalloc.h",
	"*include/linux/alloc_tag.h",
	"*include/linux/fortify-string.h",
	NULL,
};

struct debug_file {
	Dwfl *session;
	Dwfl_Module *module;
	char *build_id;
	GHashTable *functions; /* by name, a GSList of addresses; NULL until it is needed */
};

DebugFile *debug_file_open(const char *path, GError **error)
{
	g_autoptr(DebugFile) file = g_new0(DebugFile, 1);
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const unsigned char *id = NULL;
	GElf_Addr ignored;
	int id_size;

	if (fd < 0) {
		fail_errno(error, "Give the path of a vmlinux.", "cannot open %s", path);
		return NULL;
	}
	file->session = dwarf_session_new();
	file->module = dwfl_report_offline(file->session, "", path, fd);
	if (!file->module) {
		close(fd);
		fail(error,
		     "cannot use %s: %s\nGive the vmlinux of the kernel's debug package, and not its vmlinuz.",
		     path, dwfl_errmsg(-1));
		return NULL;
	}
	dwfl_report_end(file->session, NULL, NULL);
	id_size = dwfl_module_build_id(file->module, &id, &ignored);
	file->build_id = text_hex(id, MAX(id_size, 0));
	return g_steal_pointer(&file);
}

void debug_file_free(DebugFile *file)
{
	if (!file)
		return;
	g_clear_pointer(&file->functions, g_hash_table_unref);
	dwfl_end(file->session);
	g_free(file->build_id);
	g_free(file);
}

const char *debug_file_build_id(const DebugFile *file)
{
	return file->build_id;
}

bool debug_file_has_lines(const DebugFile *file)
{
	Dwarf_Addr bias;

	return dwfl_module_getdwarf(file->module, &bias);
}

static void index_functions(DebugFile *file)
{
	int count = dwfl_module_getsymtab(file->module);

	file->functions =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_slist_free);
	for (int i = 1; i < count; i++) {
		void *others = NULL;
		GElf_Addr address;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(file->module, i, &symbol, &address, NULL,
							   NULL, NULL);

		if (!name || symbol.st_shndx == SHN_UNDEF ||
		    GELF_ST_TYPE(symbol.st_info) == STT_OBJECT)
			continue;
		g_hash_table_steal_extended(file->functions, name, NULL, &others);
		g_hash_table_insert(file->functions, (char *)name,
				    g_slist_prepend(others, KEY(address)));
	}
}

static const GSList *namesakes_of(DebugFile *file, const struct note *symbol)
{
	if (!file->functions)
		index_functions(file);
	return g_hash_table_lookup(file->functions, symbol->symbol.name);
}

static uint64_t shift_of(const struct note *symbol, const GSList *function)
{
	return symbol->symbol.address - symbol->symbol.offset - GPOINTER_TO_SIZE(function->data);
}

/* The set of the distances by which functions with unique names have moved. */
static GHashTable *find_shifts(DebugFile *file, const GPtrArray *symbols)
{
	GHashTable *shifts = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < symbols->len; i++) {
		const GSList *function = namesakes_of(file, symbols->pdata[i]);

		if (function && !function->next)
			g_hash_table_add(shifts, KEY(shift_of(symbols->pdata[i], function)));
	}
	return shifts;
}

static const GSList *find_function(DebugFile *file, GHashTable *shifts, const struct note *symbol)
{
	const GSList *function = namesakes_of(file, symbol);

	while (function && !g_hash_table_contains(shifts, KEY(shift_of(symbol, function))))
		function = function->next;
	return function;
}

bool debug_file_fits(DebugFile *file, const GPtrArray *symbols)
{
	g_autoptr(GHashTable) shifts = find_shifts(file, symbols);
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);

	for (unsigned int i = 0; i < symbols->len; i++)
		g_hash_table_add(found, (void *)find_function(file, shifts, symbols->pdata[i]));
	return g_hash_table_size(shifts) == 1 && g_hash_table_size(found) >= FEWEST_TO_FIT &&
	       !g_hash_table_contains(found, NULL);
}

static GArray *find_lines(const DebugFile *file, Dwarf_Addr address, const char *function)
{
	GArray *lines = dwarf_lines_find(file->module, address, function);

	while (lines && lines->len > 1 &&
	       text_matches_any(g_array_index(lines, struct source_line, 0).file,
				allocator_headers))
		g_array_remove_index(lines, 0);
	return lines;
}

void debug_file_place(DebugFile *file, const GPtrArray *symbols, struct catalog *catalog)
{
	g_autoptr(GHashTable) shifts = find_shifts(file, symbols);

	for (unsigned int i = 0; i < symbols->len; i++) {
		const struct note *symbol = symbols->pdata[i];
		const GSList *function = find_function(file, shifts, symbol);
		/* It is a return address, and the call is the instruction before it. */
		GArray *lines = function ? find_lines(file,
						      GPOINTER_TO_SIZE(function->data) +
							      symbol->symbol.offset - 1,
						      symbol->symbol.name) :
					   NULL;

		if (lines)
			g_hash_table_insert(catalog->source_lines, KEY(symbol->symbol.address),
					    lines);
	}
}
