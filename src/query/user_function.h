/* SPDX-License-Identifier: MIT */
/* Finds the application's own function in a stack. */
#pragma once

#include "model/catalog.h"

/*
 * The innermost function outside the C library and the language's runtime and standard library, or
 * NULL. The catalog owns it.
 */
const char *user_function_find(const struct catalog *catalog, uint32_t stack_id);
