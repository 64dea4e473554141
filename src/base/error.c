/* SPDX-License-Identifier: MIT */
#include "base/error.h"

#include <errno.h>

GQuark kmem_error_quark(void)
{
	return g_quark_from_static_string("kmem-error");
}

bool fail(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error,
			  g_error_new_valist(KMEM_ERROR, KMEM_ERROR_FAILED, format, arguments));
	va_end(arguments);
	return false;
}

bool fail_usage(GError **error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error,
			  g_error_new_valist(KMEM_ERROR, KMEM_ERROR_USAGE, format, arguments));
	va_end(arguments);
	return false;
}

bool fail_errno(GError **error, const char *remedy, const char *format, ...)
{
	const char *reason = g_strerror(errno);
	g_autofree char *action = NULL;
	va_list arguments;

	va_start(arguments, format);
	action = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return fail(error, "%s: %s%s%s", action, reason, remedy ? "\n" : "", remedy ? remedy : "");
}

char *error_cause(const GError *error)
{
	return g_strndup(error->message, strcspn(error->message, "\n"));
}
