/* SPDX-License-Identifier: MIT */
/* Makes unwind rules of the call frame information that compilers put into every binary. */
#pragma once

#include <elfutils/libdwfl.h>

#include "model/unwind_rule.h"

/* Code that has no such information is taken to keep frame pointers. */
struct unwind_rule frame_info_rule(Dwfl_Module *module, Dwarf_Addr address);
