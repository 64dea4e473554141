/* SPDX-License-Identifier: MIT */
/* Makes one decoder out of a plugin, whichever version of the API that was built against. */
#pragma once

#include <glib.h>
#include <kmem/plugin.h>
#include <stdbool.h>

struct decoder {
	struct kmem_plugin plugin; /* a copy in this version's layout, with a domain */
	char *loaded_from;	   /* the file, or "built in" */
	bool shipped;		   /* see plugins/shipped.c */
	bool enabled;
	bool by_default; /* enabled without having been asked for */
	bool no_frees;	 /* the tracepoints of its frees are left out */
	void *module;
};

struct decoder *decoder_from_descriptor(const struct kmem_plugin *plugin, const char *loaded_from,
					GError **error);
struct decoder *decoder_from_file(const char *path, GError **error);

/* A decoder that counts the hits of @tracepoint, in a domain of that name. */
struct decoder *decoder_for_counting(const char *tracepoint);

void decoder_free(struct decoder *decoder);
