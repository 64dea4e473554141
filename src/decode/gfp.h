/* SPDX-License-Identifier: MIT */
/* Reads the names of the GFP flags, whose values differ between kernels, from a print format. */
#pragma once

#include <glib.h>

#include "model/sink.h"

/*
 * Returns a NOTE_GFP_FLAG for each flag whose value the format states, in the kernel's order. Some
 * kernels leave enum names in it: a flag that depends on one is left out. The caller frees the
 * array.
 */
GPtrArray *gfp_parse_names(const char *format);
