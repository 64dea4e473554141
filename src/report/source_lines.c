/* SPDX-License-Identifier: MIT */
#include "report/source_lines.h"

#include "base/error.h"
#include "host/symbols/debug_search.h"
#include "model/user_frame.h"

#define NONE "none"
#define MOST_SEARCHED_MODULES 1024
#define GET_DEBUG_INFORMATION \
	"Install that kernel's debug package, such as linux-image-%s-dbg or kernel-debuginfo"

struct given_file {
	const char *path;
	DebugFile *file;
	bool is_used;
};

struct loader {
	GArray *given;
	GPtrArray *roots;
	bool needs_lines;
};

static void given_clear(void *given)
{
	debug_file_free(((struct given_file *)given)->file);
}

/* The modules lie beside a vmlinux, or beside the boot directory that it is in. */
static bool take_given(const struct loader *loader, const char *path, GError **error)
{
	g_autofree char *directory = g_path_get_dirname(path);
	struct given_file given = { path };

	if (g_file_test(path, G_FILE_TEST_IS_DIR)) {
		g_ptr_array_add(loader->roots, g_strdup(path));
		g_ptr_array_add(loader->roots, g_build_filename(path, "usr/lib/debug", NULL));
		return true;
	}
	given.file = debug_file_open(path, error);
	if (!given.file)
		return false;
	g_array_append_val(loader->given, given);
	g_ptr_array_add(loader->roots, g_build_filename(directory, "..", NULL));
	g_ptr_array_add(loader->roots, g_steal_pointer(&directory));
	return debug_file_has_lines(given.file) ||
	       fail(error,
		    "%s has no debug information\nGive the vmlinux of the kernel's debug package.",
		    path);
}

/* From a module's name to the notes of its symbols. */
static GHashTable *symbols_by_module(const struct catalog *catalog)
{
	GHashTable *modules = lists_new(g_str_hash, g_str_equal);
	struct note *symbol;
	GHashTableIter iter;

	g_hash_table_iter_init(&iter, catalog->symbols);
	while (g_hash_table_iter_next(&iter, NULL, (void **)&symbol))
		if (!is_user_frame(symbol->symbol.address))
			lists_append(modules, symbol->symbol.module, symbol);
	return modules;
}

static const char *build_id_of(const struct catalog *catalog, const char *module)
{
	const struct note *binary = g_hash_table_lookup(catalog->binaries, module);

	return binary && *binary->binary.build_id ? binary->binary.build_id : NULL;
}

/* False if there is no debug information for @module. */
static bool place(const struct loader *loader, struct catalog *catalog, const char *module,
		  const GPtrArray *symbols)
{
	const char *id = build_id_of(catalog, module);
	g_autoptr(DebugFile) found = NULL;

	for (unsigned int i = 0; i < loader->given->len; i++) {
		struct given_file *given = &g_array_index(loader->given, struct given_file, i);

		if (id ? !g_str_equal(id, debug_file_build_id(given->file)) :
			 *module || !debug_file_fits(given->file, symbols))
			continue;
		if (!id)
			sink_warn(
				&catalog->sink, false,
				"the capture has no build id, so --vmlinux was only checked against the addresses of its functions");
		debug_file_place(given->file, symbols, catalog);
		return given->is_used = true;
	}
	if (id)
		found = debug_search(g_hash_table_lookup(catalog->binaries, module),
				     catalog->recording->recording.kernel, loader->roots);
	if (found)
		debug_file_place(found, symbols, catalog);
	return found;
}

/* Returns whether the kernel itself got its lines. */
static bool place_all(const struct loader *loader, struct catalog *catalog)
{
	g_autoptr(GHashTable) modules = symbols_by_module(catalog);
	g_autoptr(GList) names = g_list_sort(g_hash_table_get_keys(modules), (GCompareFunc)strcmp);
	g_autoptr(GString) lacking = g_string_new(NULL);
	unsigned int count = 0;
	bool has_kernel = false;

	for (const GList *item = names; item && count++ < MOST_SEARCHED_MODULES;
	     item = item->next) {
		const char *module = item->data;
		bool placed = place(loader, catalog, module, g_hash_table_lookup(modules, module));

		has_kernel |= placed && !*module;
		/* kallsyms lists generated code as if it were in modules. */
		if (!placed && *module && !g_str_equal(module, "bpf") &&
		    !g_str_has_prefix(module, "__builtin"))
			g_string_append_printf(lacking, "%s%s", lacking->len ? ", " : "", module);
	}
	if (lacking->len && loader->needs_lines)
		sink_warn(&catalog->sink, false,
			  "modules without debug information show functions in place of lines: %s",
			  lacking->str);
	return has_kernel;
}

static bool check_given(const struct loader *loader, const Input *input, GError **error)
{
	const char *id = build_id_of(input->catalog, "");

	for (unsigned int i = 0; i < loader->given->len; i++) {
		const struct given_file *given =
			&g_array_index(loader->given, struct given_file, i);

		if (!given->is_used)
			return fail(
				error,
				"%s is of another build than %s: its build id is %s, and %s%s\n" GET_DEBUG_INFORMATION
				".",
				given->path, input->name, debug_file_build_id(given->file),
				id ? "the kernel's was " : "its functions lie elsewhere",
				id ? id : "", input->catalog->recording->recording.kernel);
	}
	return true;
}

static bool fail_without_lines(const Input *input, GError **error)
{
	const char *id = build_id_of(input->catalog, "");

	if (!g_hash_table_size(input->catalog->symbols))
		return fail(error,
			    "%s has no symbols, and so no source lines\n"
			    "Give a perf.data --kallsyms, such as the debug package's System.map.",
			    input->name);
	return fail(error,
		    "found no debug information for the kernel of %s%s%s\n" GET_DEBUG_INFORMATION
		    ", %s give --vmlinux FILE.",
		    input->name, id ? ", whose build id is " : "", id ? id : "",
		    input->catalog->recording->recording.kernel, id ? "or" : "and");
}

static bool shows_stacks(const Plan *plan, const struct catalog *catalog)
{
	return query_uses(&plan->query, BY_STACK) ||
	       (g_hash_table_size(catalog->stacks) &&
		g_ptr_array_find(plan->details, &keys[BY_STACK], NULL));
}

bool source_lines_load(const GPtrArray *inputs, const Plan *plan, char **given, GError **error)
{
	g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct given_file));
	g_autoptr(GPtrArray) roots = g_ptr_array_new_with_free_func(g_free);
	const struct loader loader = { files, roots, query_uses(&plan->query, BY_SRCLINE) };
	const Input *with_symbols = NULL, *lacking = NULL;

	g_array_set_clear_func(files, given_clear);
	if (given && g_strv_contains((const char *const *)given, NONE))
		return !loader.needs_lines ||
		       fail_usage(
			       error,
			       "the key srcline needs debug information\nLeave out --vmlinux=" NONE
			       ".");
	for (char **path = given; path && *path; path++)
		if (!take_given(&loader, *path, error))
			return false;
	for (unsigned int i = 0; i < inputs->len; i++) {
		const Input *input = inputs->pdata[i];

		if (catalog_is_snapshot_only(input->catalog) ||
		    !(given || loader.needs_lines || shows_stacks(plan, input->catalog)))
			continue;
		if (g_hash_table_size(input->catalog->symbols))
			with_symbols = input;
		if (!place_all(&loader, input->catalog) &&
		    (loader.needs_lines || (given && !(files->len && with_symbols))))
			lacking = input;
	}
	return (!with_symbols || check_given(&loader, with_symbols, error)) &&
	       (!lacking || fail_without_lines(lacking, error));
}
