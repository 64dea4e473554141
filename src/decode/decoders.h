/* SPDX-License-Identifier: MIT */
/* Finds and checks the decoders: the slab's, the installed plugins, and those the user names. */
#pragma once

#include "decode/plugin.h"

struct decoder_choice {
	char **names; /* -e: decoders, or tracepoints to count */
	char **files; /* --plugin */
	gboolean no_slab;
	bool no_frees; /* only allocations are of interest */
};

typedef struct decoders {
	GPtrArray *all;	     /* of struct decoder; the slab's is the first */
	GPtrArray *problems; /* messages about files in the plugin directories */
} Decoders;

/* Enables what @choice asks for. The plugin directories are searched if needed, or if @search. */
Decoders *decoders_load(const struct decoder_choice *choice, bool search, GError **error);
void decoders_free(Decoders *decoders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoders, decoders_free)
