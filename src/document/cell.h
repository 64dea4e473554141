/* SPDX-License-Identifier: MIT */
/* One value of a report, and the unit that says how to show it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* In a stack, this ends the name of a function that was inlined into the frame before it. */
#define INLINED " (inlined)"

enum unit {
	UNIT_TEXT,
	UNIT_STACK, /* frames, outermost first, joined by ';' */
	UNIT_ID,    /* a number that names something */
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_PERCENT,
	UNIT_NANOSECONDS,
	UNIT_SECONDS,
	UNIT_COUNT_RATE, /* per second */
	UNIT_BYTE_RATE,
	UNIT_FLAG,
	UNIT_SERIES,
};

enum cell_type {
	CELL_NULL, /* the capture cannot give it */
	CELL_NUMBER,
	CELL_CHANGE, /* has a sign */
	CELL_REAL,
	CELL_TEXT,
	CELL_SERIES,
};

/* It does not own its text or its series. */
struct cell {
	enum cell_type type;
	uint32_t length; /* of the series */
	union {
		uint64_t number;
		int64_t change;
		double real;
		const char *text;
		const uint64_t *series;
	};
};

#define NULL_CELL ((struct cell){ .type = CELL_NULL })
#define NUMBER_CELL(value) ((struct cell){ .type = CELL_NUMBER, .number = (value) })
#define CHANGE_CELL(value) ((struct cell){ .type = CELL_CHANGE, .change = (value) })
#define REAL_CELL(value) ((struct cell){ .type = CELL_REAL, .real = (value) })

static inline struct cell text_cell(const char *text)
{
	return text ? (struct cell){ .type = CELL_TEXT, .text = text } : NULL_CELL;
}

static inline struct cell nonempty_cell(const char *text)
{
	return text_cell(*text ? text : NULL);
}

/* 0 for what is no number. */
double cell_real(struct cell cell);

/* Null comes first. */
int cell_compare(struct cell a, struct cell b);

/* Appends the value in full, the same in every locale. Null is nothing. */
void cell_append(GString *out, struct cell cell);
