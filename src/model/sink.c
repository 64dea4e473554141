/* SPDX-License-Identifier: MIT */
#include "model/sink.h"

void sink_warn(struct sink *sink, bool incomplete, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list arguments;

	va_start(arguments, format);
	text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	sink_note(sink, NOTE(NOTE_WARNING, warning, incomplete, text));
}

void sink_fact(struct sink *sink, const char *name, const char *format, ...)
{
	g_autofree char *value = NULL;
	va_list arguments;

	va_start(arguments, format);
	value = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	sink_note(sink, NOTE(NOTE_FACT, fact, name, value));
}
