/* SPDX-License-Identifier: MIT */
/*
 * Turns a perf.data into a recording, with the record parser and the decoders of the perf source.
 */
#pragma once

#include "decode/decoders.h"
#include "model/sink.h"

/* @fd must be seekable. @kallsyms names a symbol file, or is NULL. */
bool perf_import(int fd, const Decoders *decoders, const char *kallsyms, struct sink *sink,
		 GError **error);
