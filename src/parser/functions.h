/* SPDX-License-Identifier: MIT */
/* The functions in a binary's symbol table, by address. */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>

/* The names belong to @module. */
GArray *functions_list(Dwfl_Module *module);

/* NULL unless a function's symbol covers @address. The one before it would be a neighbour's. */
const char *functions_find(const GArray *functions, Dwarf_Addr address);
