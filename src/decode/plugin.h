/* SPDX-License-Identifier: MIT */
/* Makes one decoder out of a plugin, whichever version of the API that was built against. */
#pragma once

#include "decode/decoders.h"

struct decoder *decoder_from_descriptor(const struct kmem_plugin *plugin, const char *loaded_from,
					GError **error);
struct decoder *decoder_from_file(const char *path, GError **error);

/* A decoder that counts the hits of @tracepoint, in a domain of that name. */
struct decoder *decoder_for_counting(const char *tracepoint);

void decoder_free(struct decoder *decoder);
