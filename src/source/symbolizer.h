/* SPDX-License-Identifier: MIT */
/* A stage that passes a recording on, and adds a symbol for each code address that it uses. */
#pragma once

#include "model/sink.h"
#include "model/symbols.h"

struct symbolizer;

/*
 * Takes @symbols, which may be NULL. With @follow_modules, it reloads them when the modules have
 * changed.
 */
struct symbolizer *symbolizer_new(Symbols *symbols, bool follow_modules, struct sink *next);
void symbolizer_free(struct symbolizer *symbolizer);

struct sink *symbolizer_sink(struct symbolizer *symbolizer);

/*
 * For symbols that come after the events: takes them, and returns how many addresses they do not
 * name.
 */
unsigned int symbolizer_provide(struct symbolizer *symbolizer, Symbols *symbols);
