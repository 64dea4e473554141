/* SPDX-License-Identifier: MIT */
/*
 * Tenants choose the names of their containers, cgroups and tasks. These keep such text harmless.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Appends @text, with \xNN for each byte of what is no printable UTF-8 character, or with @ascii no
 * printable ASCII one.
 */
void text_append_printable(GString *out, const char *text, bool ascii);

/* The same, as a new string of UTF-8. The caller frees it. */
char *text_printable(const char *text);

/* @globs ends with NULL. */
bool text_matches_any(const char *text, const char *const *globs);

/* A copy of @text in which each match of the regular expression @pattern is replaced. */
char *text_replace(const char *text, const char *pattern, const char *replacement);

/* Two lower-case digits for each byte. The caller frees the result. */
char *text_hex(const void *bytes, size_t size);

/* Quotes only if a shell would need it. The caller frees the result. */
char *text_quote_for_shell(const char *text);

/* Printable lines of at most @width, broken at spaces. 0 is no limit. The caller frees them. */
char **text_wrap(const char *text, unsigned int width, bool ascii);
