/* SPDX-License-Identifier: MIT */
#include "parser/functions.h"

#include <stdbool.h>

struct function {
	Dwarf_Addr start, end;
	const char *name;
	bool is_global;
};

/* Of several names for one function, a global one comes last, and is the one that is found. */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left;
	const struct function *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->is_global - b->is_global;
}

/* libdw's own search reads the whole table each time, which takes a millisecond in a large one. */
GArray *functions_list(Dwfl_Module *module)
{
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct function));
	int count = dwfl_module_getsymtab(module);

	for (int i = 1; i < count; i++) {
		struct function function;
		GElf_Sym symbol;

		function.name = dwfl_module_getsym_info(module, i, &symbol, &function.start, NULL,
							NULL, NULL);
		if (!function.name || !symbol.st_size || symbol.st_shndx == SHN_UNDEF ||
		    GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		function.end = function.start + symbol.st_size;
		function.is_global = GELF_ST_BIND(symbol.st_info) == STB_GLOBAL;
		g_array_append_val(functions, function);
	}
	g_array_sort(functions, compare_functions);
	return functions;
}

const char *functions_find(const GArray *functions, Dwarf_Addr address)
{
	const struct function *all = (const struct function *)functions->data;
	size_t low = 0, high = functions->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address < all[low - 1].end ? all[low - 1].name : NULL;
}
