/* SPDX-License-Identifier: MIT */
#include "document/cell.h"

#include <inttypes.h>

#include "base/units.h"

double cell_real(struct cell cell)
{
	switch (cell.type) {
	case CELL_NUMBER:
		return (double)cell.number;
	case CELL_CHANGE:
		return (double)cell.change;
	case CELL_REAL:
		return cell.real;
	default:
		return 0;
	}
}

int cell_compare(struct cell a, struct cell b)
{
	if (a.type != b.type)
		return COMPARE(a.type, b.type);
	if (a.type == CELL_TEXT)
		return strcmp(a.text, b.text);
	if (a.type == CELL_NUMBER)
		return COMPARE(a.number, b.number);
	return COMPARE(cell_real(a), cell_real(b));
}

void cell_append(GString *out, struct cell cell)
{
	char buffer[G_ASCII_DTOSTR_BUF_SIZE];

	switch (cell.type) {
	case CELL_NULL:
		break;
	case CELL_NUMBER:
		g_string_append_printf(out, "%" PRIu64, cell.number);
		break;
	case CELL_CHANGE:
		g_string_append_printf(out, "%" PRId64, cell.change);
		break;
	case CELL_REAL:
		g_string_append(out, g_ascii_formatd(buffer, sizeof(buffer), "%.12g", cell.real));
		break;
	case CELL_TEXT:
		g_string_append(out, cell.text);
		break;
	case CELL_SERIES:
		for (uint32_t i = 0; i < cell.length; i++)
			g_string_append_printf(out, "%s%" PRIu64, i ? "," : "", cell.series[i]);
		break;
	}
}
