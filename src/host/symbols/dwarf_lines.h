/* SPDX-License-Identifier: MIT */
/* Finds source lines in debug information, for the kernel and for applications alike. */
#pragma once

#include <elfutils/libdwfl.h>

#include "model/catalog.h"

/* A session of libdw that reads no file but those that it is given. */
Dwfl *dwarf_session_new(void);

/*
 * The lines of @address, which is in @function, as catalog_source_lines() has them. Their strings
 * are interned. NULL if there are none.
 */
GArray *dwarf_lines_find(Dwfl_Module *module, Dwarf_Addr address, const char *function);
