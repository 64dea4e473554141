/* SPDX-License-Identifier: MIT */
/* A stage that passes a recording on, and adds a symbol for each code address that it uses. */
#pragma once

#include "model/sink.h"
#include "model/symbols.h"

/*
 * Takes @symbols, which may be NULL. With @follow_modules, it reloads them when the modules have
 * changed.
 */
struct sink *symbolizer_new(Symbols *symbols, bool follow_modules, struct sink *next);

/*
 * For symbols that come after the events: takes them, and returns how many addresses they do not
 * name.
 */
unsigned int symbolizer_provide(struct sink *sink, Symbols *symbols);
