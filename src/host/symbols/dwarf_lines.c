/* SPDX-License-Identifier: MIT */
#include "host/symbols/dwarf_lines.h"

#include <dwarf.h>

/* libdw's own search would also ask servers. */
static int find_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word checksum, char **found)
{
	return -1;
}

static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_no_other_file,
					  .section_address = dwfl_offline_section_address };

Dwfl *dwarf_session_new(void)
{
	return dwfl_begin(&callbacks);
}

/* A path from the directory in which the code was built, if it lies below that. */
static const char *tidy_path(Dwarf_Die *unit, const char *path)
{
	Dwarf_Attribute attribute;
	const char *top = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (!path)
		return UNKNOWN;
	/* libdw puts a relative directory in front twice. */
	while (top && g_str_has_prefix(path, top) && path[strlen(top)] == '/')
		path += strlen(top) + 1;
	while (g_str_has_prefix(path, "./"))
		path += 2;
	return g_intern_string(path);
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
	return number;
}

/* Turns @scope into its child that has @address. */
static bool descend(Dwarf_Die *scope, Dwarf_Addr address)
{
	for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope)) {
		int tag = dwarf_tag(scope);
		Dwarf_Die inner = *scope;

		if (tag == DW_TAG_namespace && descend(&inner, address)) {
			*scope = inner;
			return true;
		}
		if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
		     tag == DW_TAG_lexical_block) &&
		    dwarf_haspc(scope, address) > 0)
			return true;
	}
	return false;
}

/* Only the name for the linker has a C++ or Rust function's namespace. */
static const char *name_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));

	if (!name)
		name = dwarf_diename(function);
	return name ? g_intern_string(name) : UNKNOWN;
}

/* clang leaves out the index of addresses, by which libdw finds a unit. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
	Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);

	if (unit && dwarf_haspc(unit, address - *bias) > 0)
		return unit;
	for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
		if (dwarf_haspc(unit, address - *bias) > 0)
			return unit;
	return NULL;
}

/* Each inlined function tells the line of its caller, and the line table that of the innermost. */
GArray *dwarf_lines_find(Dwfl_Module *module, Dwarf_Addr address, const char *function)
{
	Dwarf_Addr bias = 0;
	Dwarf_Die *unit = find_unit(module, address, &bias);
	Dwarf_Line *innermost = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
	struct source_line place = { g_intern_string(function) };
	Dwarf_Files *files;
	GArray *lines;
	int number;

	if (!innermost || dwarf_lineno(innermost, &number) || dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	lines = g_array_new(FALSE, FALSE, sizeof(struct source_line));
	for (Dwarf_Die scope = *unit; descend(&scope, address - bias);) {
		if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
			continue;
		place.file = tidy_path(
			unit, dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL));
		place.line = number_of(&scope, DW_AT_call_line);
		g_array_prepend_val(lines, place);
		place.function = name_of(&scope);
	}
	place.file = tidy_path(unit, dwarf_linesrc(innermost, NULL, NULL));
	place.line = number;
	g_array_prepend_val(lines, place);
	return lines;
}
