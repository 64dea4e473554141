/* SPDX-License-Identifier: MIT */
/* kmem's errors. A message gives the cause on its first line and the remedy on the next. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define KMEM_ERROR kmem_error_quark()

enum kmem_error_code {
	KMEM_ERROR_FAILED,
	KMEM_ERROR_USAGE,
};

GQuark kmem_error_quark(void);

/* Each sets @error and returns false. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool fail_usage(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Adds errno's text to the action, then @remedy unless it is NULL. */
bool fail_errno(GError **error, const char *remedy, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The first line of the message. The caller frees it. */
char *error_cause(const GError *error);
