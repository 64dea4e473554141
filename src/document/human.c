/* SPDX-License-Identifier: MIT */
#include "document/human.h"

#include <math.h>

#include "base/text.h"

static void append_scaled(GString *out, double value, double step, const char *const *suffixes)
{
	/* What would round up to the step moves on to the next suffix. */
	do {
		value /= step;
	} while (fabs(value) >= 999.95 && suffixes[1] && suffixes++);
	g_string_append_printf(out, "%.1f%s", value, *suffixes);
}

void human_bytes(GString *out, double bytes)
{
	static const char *const suffixes[] = {
		" KiB", " MiB", " GiB", " TiB", " PiB", " EiB", NULL
	};

	if (fabs(bytes) < 1024)
		g_string_append_printf(out, "%.0f B", bytes);
	else
		append_scaled(out, bytes, 1024, suffixes);
}

void human_part(GString *out, double part, double whole)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t unit = 0;

	for (; whole >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++) {
		part /= 1024;
		whole /= 1024;
	}
	g_string_append_printf(out, "%.*f / %.*f %s", part < 10, part, whole < 10, whole,
			       units[unit]);
}

void human_count(GString *out, double count)
{
	static const char *const suffixes[] = { "k", "M", "G", "T", "P", "E", NULL };

	if (fabs(count) < 1e6)
		g_string_append_printf(out, "%.0f", count);
	else
		append_scaled(out, count, 1000, suffixes);
}

static void append_duration(GString *out, double nanoseconds)
{
	static const char *const suffixes[] = { " us", " ms", " s", NULL };

	if (fabs(nanoseconds) < 1000)
		g_string_append_printf(out, "%.0f ns", nanoseconds);
	else
		append_scaled(out, nanoseconds, 1000, suffixes);
}

void human_cell(GString *out, struct cell cell, enum unit unit, bool utf8)
{
	double value = cell_real(cell);

	if (cell.type == CELL_NULL) {
		g_string_append(out, unit == UNIT_ID ? "[unknown]" : "-");
		return;
	}
	if (cell.type == CELL_TEXT) {
		text_append_printable(out, cell.text, !utf8);
		return;
	}
	if (cell.type == CELL_CHANGE && value > 0 && unit != UNIT_ID)
		g_string_append_c(out, '+');
	switch (unit) {
	case UNIT_COUNT:
	case UNIT_COUNT_RATE:
		/* A slow leak must not show as none. */
		if (value != 0 && fabs(value) < 0.95)
			g_string_append_printf(out, "%.1g", value);
		else
			human_count(out, value);
		break;
	case UNIT_BYTES:
		human_bytes(out, value);
		break;
	case UNIT_BYTE_RATE:
		human_bytes(out, value);
		g_string_append(out, "/s");
		break;
	case UNIT_PERCENT:
		g_string_append_printf(out, "%.1f%%", value);
		break;
	case UNIT_NANOSECONDS:
		append_duration(out, value);
		break;
	case UNIT_SECONDS:
		g_string_append_printf(out, value < 1 ? "%.3f s" : "%.1f s", value);
		break;
	case UNIT_FLAG:
		g_string_append(out, cell.number ? "yes" : "no");
		break;
	default:
		cell_append(out, cell);
	}
}

void human_sparkline(GString *out, struct cell series, unsigned int width, bool utf8)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	unsigned int columns = MIN(width, series.length);
	double highest = 1;

	for (uint32_t i = 0; i < series.length; i++)
		highest = MAX(highest, (double)series.series[i]);
	for (unsigned int column = 0; column < columns; column++) {
		uint64_t value = 0;

		for (uint32_t i = column * series.length / columns;
		     i < (column + 1) * series.length / columns; i++)
			value = MAX(value, series.series[i]);
		g_string_append(out,
				(utf8 ? blocks : plain)[lround(7 * ((double)value / highest))]);
	}
}
